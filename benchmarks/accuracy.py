"""Train and score the runs of runs.py, and write their table into docs/benchmarks.md.

Convert the corpora first: spacy project run convert . --vars.corpus conll03-en
"""

import statistics
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated, Any

import spacy
import srsly
import typer

from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import evaluate

from .measuring import RESULTS, publish, record
from .runs import CORPORA, RUNS, SYSTEMS, VECTORS, Run
from .train import train_system

MODELS = Path("training", "benchmarks")
Result = dict[str, Any]


def data(run: Run, split: str) -> Path:
    return Path("corpus", CORPORA[run.lang], f"{split}.spacy")


def train(run: Run, output: Path) -> None:
    overrides = {f"paths.{split}": str(data(run, split)) for split in ("train", "dev")}
    overrides |= {"paths.vectors": VECTORS[run.lang] if run.vectors else None}
    overrides |= {"nlp.lang": run.lang, "system.seed": run.seed, **run.overrides}
    train_system(run.system, output, overrides)


def score(run: Run, output: Path) -> Result:
    nlp, result = spacy.load(output / "model-best"), asdict(run)
    for split in ("dev", "test"):
        scores = evaluate(nlp, read_docs(data(run, split), nlp))
        result[split] = {"f1": scores.overall.f1, "repeated_f1": scores.repeated.f1}
        if reliability := scores.reliability:
            result[split] |= {"error": reliability.calibration_error, "auroc": reliability.auroc}
    # For paired tests between runs: the correct, predicted and gold entities of each document.
    result["test_documents"] = [astuple(counts) for counts in scores.per_document]
    if (output / "curve.json").exists():
        curve = srsly.read_json(output / "curve.json")
        result["curve"] = [[point["step"], point["seconds"], point["dev_f"]] for point in curve]
    return result


def results(system: str) -> list[Result]:
    paths = (RESULTS / f"accuracy-{system}-{run.seed}.json" for run in SYSTEMS[system])
    return [srsly.read_json(path) for path in paths if path.exists()]


def summary(runs: list[Result], split: str, key: str, scale: float = 1, digits: int = 3) -> str:
    """The mean, and the standard deviation if there are several runs."""
    values = [scale * run[split][key] for run in runs if key in run[split]]
    if not values:
        return ""
    spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{spread}"


def seconds_to_reach(runs: list[Result], peers: list[Result]) -> str:
    """CPU seconds of training until the development F1 first equals the best of the peer's."""
    targets = [f1 for peer in peers for _, _, f1 in peer["curve"]]
    curves = [run["curve"] for run in runs if "curve" in run]
    if not targets or not curves:
        return ""
    times = [next((t for _, t, f1 in curve if f1 >= max(targets)), None) for curve in curves]
    return "never" if None in times else f"{statistics.mean(times):.0f} s"


def table() -> list[list[str]]:
    rows = [["System", "Seeds", "Dev F1", "Test F1", "Calibration error", "AUROC", "Time to `ner`"]]
    for name, (first, *_) in SYSTEMS.items():
        if runs := results(name):
            peers = results(f"{first.lang}-ner{'' if first.vectors else '-no-vectors'}")
            f1 = [summary(runs, split, "f1", 100, 2) for split in ("dev", "test")]
            confidence = [summary(runs, "test", key) for key in ("error", "auroc")]
            time = seconds_to_reach(runs, peers)
            rows.append([f"`{name}`", str(len(runs)), *f1, *confidence, time])
    return rows


def main(names: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """With no NAMES, only write the table. A run that has a model is not trained again."""
    if unknown := set(names or []) - set(RUNS):
        raise typer.BadParameter(f"no run is called {min(unknown)}. There are: {', '.join(RUNS)}.")
    for name in names or []:
        if not (MODELS / name / "model-best").exists():
            train(RUNS[name], MODELS / name)
        record(f"accuracy-{name}", score(RUNS[name], MODELS / name))
    publish("benchmarks.md", "accuracy", table())


if __name__ == "__main__":
    typer.run(main)
