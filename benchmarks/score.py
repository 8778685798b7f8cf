"""Record a trained pipeline's development and test scores, with its seed and learning curve."""

from pathlib import Path

import spacy
import srsly
import typer

from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import evaluate

from .measuring import record


def main(name: str, run: Path, test: Path, dev: Path | None = None, system: str = "nsr") -> None:
    """RUN is a training's output folder. SYSTEM names its config, and any overrides."""
    nlp = spacy.load(run / "model-best")
    figures = {"system": system, "seed": nlp.config["system"]["seed"]}
    for split, path in (("dev", dev), ("test", test)):
        if path:
            result = evaluate(nlp, read_docs(path, nlp))
            figures[split] = {"f1": result.overall.f1, "repeated_f1": result.repeated.f1}
            if reliability := result.reliability:
                figures[split]["calibration_error"] = reliability.calibration_error
                figures[split]["auroc"] = reliability.auroc
    if (run / "curve.json").exists():
        curve = srsly.read_json(run / "curve.json")
        figures["dev_f1_by_cpu_seconds"] = {point["seconds"]: point["dev_f"] for point in curve}
    record(f"accuracy-{name}", figures)


if __name__ == "__main__":
    typer.run(main)
