"""Training and scoring one run of runs.py, and reading the results back."""

import statistics
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

import numpy as np
import spacy
import srsly
from spacy.language import Language
from spacy.tokens import Doc

from scripts.configure import data_settings
from spacy_nsr.corpus import read_docs
from spacy_nsr.crf import map_decode
from spacy_nsr.evaluation import evaluate
from spacy_nsr.pipeline.tags import repair

from .measuring import RESULTS, inputs, record, scored_windows
from .runs import CORPORA, RUNS, SYSTEMS, VECTORS, Run
from .train import share_frozen_states, train_system

MODELS = Path("training", "benchmarks")
Result = dict[str, Any]


def all_overrides(run: Run) -> dict[str, Any]:
    overrides = data_settings(Path("corpus", CORPORA[run.lang]), run.train_on_dev)
    overrides |= {"paths.vectors": VECTORS[run.lang] if run.vectors else None}
    return overrides | {"nlp.lang": run.lang, "system.seed": run.seed, **run.overrides}


def train_and_score(name: str) -> None:
    """A run that has a model is not trained again."""
    run, output = RUNS[name], MODELS / name
    if not (output / "model-best").exists():
        train_system(run.system, output, all_overrides(run))
    record(f"accuracy-{name}", score(run, output))


def score(run: Run, output: Path) -> Result:
    nlp, result = spacy.load(output / "model-best"), asdict(run)
    share_frozen_states(nlp)
    for split in ("test",) if run.train_on_dev else ("dev", "test"):
        gold = list(read_docs(Path("corpus", CORPORA[run.lang], f"{split}.spacy"), nlp))
        scores = evaluate(nlp, gold)
        result[split] = {"f1": scores.overall.f1, "repeated_f1": scores.repeated.f1}
        if (reliability := scores.reliability) and not run.train_on_dev:
            result[split] |= {"error": reliability.calibration_error, "auroc": reliability.auroc}
        # For paired tests between runs: the correct, predicted and gold entities of each document.
        result[f"{split}_documents"] = [astuple(counts) for counts in scores.per_document]
    if run.system in ("bilstm_cnn_crf", "bilstm_softmax"):
        result["illegal_sentences"] = count_illegal_sentences(nlp, gold)
    curve = srsly.read_json(output / "curve.json")
    result["curve"] = [[p["step"], p["seconds"], p["dev_f"], p["words"]] for p in curve]
    result["cut_short"] = curve[-1].get("cut_short", False)
    return result


def count_illegal_sentences(nlp: Language, gold: list[Doc]) -> int:
    """Sentences whose best tags, under the mask that the decoder uses, need repair."""
    count, masked = 0, nlp.get_pipe("nsr_ner").decoder.masked
    for _, window, tables in scored_windows(nlp, inputs(nlp, gold)):
        tags = map_decode(window.graph(tables, masked=masked, clamped=True)).labels[window.words]
        count += len(np.unique(window.starts.cumsum()[tags != repair(tags, window.starts)]))
    return count


def results(system: str) -> list[Result]:
    paths = (RESULTS / f"accuracy-{system}-{run.seed}.json" for run in SYSTEMS[system])
    return [srsly.read_json(path) for path in paths if path.exists()]


def summary(runs: list[Result], split: str, key: str, scale: float = 1, digits: int = 3) -> str:
    """The mean, and the standard deviation if there are several runs."""
    values = [scale * run[split][key] for run in runs if key in run.get(split, ())]
    if not values:
        return ""
    spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{spread}"


def f1(runs: list[Result], split: str, key: str = "f1") -> str:
    if not runs:
        return "not run"
    note = " (cut short)" if any(run.get("cut_short") for run in runs) else ""
    return summary(runs, split, key, 100, 2) + note
