"""Training and scoring one run of runs.py, and reading the results back."""

import statistics
from dataclasses import asdict, astuple
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import spacy
import srsly
from spacy.language import Language
from spacy.tokens import Doc

from scripts.configure import data_settings, prepare_vectors
from spacy_nsr.corpus import read_docs
from spacy_nsr.crf import map_decode
from spacy_nsr.evaluation import evaluate
from spacy_nsr.evaluation.reliability import Reliability
from spacy_nsr.pipeline.graphs import make_graph

from .measuring import inputs, record, recorded, scored_windows
from .runs import CORPORA, RUNS, SYSTEMS, VECTORS, Run
from .train import train_system

MODELS = Path("training", "benchmarks")
Result = dict[str, Any]


def all_overrides(run: Run) -> dict[str, Any]:
    overrides = data_settings(Path("corpus", CORPORA[run.corpus]), run.train_on_dev)
    vectors = VECTORS[run.lang] if run.vectors is True else run.vectors
    overrides["paths.vectors"] = prepare_vectors(vectors, run.lang)[0] if vectors else None
    return overrides | {"nlp.lang": run.lang, "system.seed": run.seed, **run.overrides}


def train_and_score(name: str) -> None:
    """A run that was begun goes on from its last checkpoint."""
    run, output = RUNS[name], MODELS / name
    overrides = all_overrides(run)
    train, dev = overrides.pop("paths.train"), overrides.pop("paths.dev")
    train_system(run.system, train if run.train_on_dev else [train], dev, output, overrides)
    record(f"accuracy-{name}", score(run, output))


def score(run: Run, output: Path) -> Result:
    nlp, result = spacy.load(output / "model-best"), asdict(run)
    corpus = Path("corpus", CORPORA[run.corpus])
    for split in ("test",) if run.train_on_dev else ("dev", "test"):
        gold = list(read_docs(corpus / f"{split}.spacy", nlp))
        scores = evaluate(nlp, gold)
        result[split] = {"f1": scores.overall.f1, "repeated_f1": scores.repeated.f1}
        if (reliability := scores.reliability) and not run.train_on_dev:
            result[split] |= {"error": reliability.calibration_error, "auroc": reliability.auroc}
            result[split]["worst_fifth"] = worst_fifth(reliability)
        # For paired tests between runs: the correct, predicted and gold entities of each document.
        result[f"{split}_documents"] = [astuple(counts) for counts in scores.per_document]
    if run.system in ("bilstm_cnn_crf", "bilstm_softmax"):
        result["illegal_sentences"] = count_illegal_sentences(nlp, gold)
    if run.system == "nsr":
        result["proved"] = count_proofs(nlp, gold), len(gold)
        nlp.get_pipe("nsr_ner").precision = "float32"
        result["dev"]["float_f1"] = evaluate(nlp, read_docs(corpus / "dev.spacy", nlp)).overall.f1
    curve = srsly.read_json(output / "curve.json")
    result["curve"] = [[p["step"], p["seconds"], p["dev_f"], p["words"]] for p in curve]
    return result


def worst_fifth(reliability: Reliability) -> float:
    """The widest gap between confidence and accuracy, in a fifth of the scale with 50 entities."""
    fifths = np.zeros((5, 2))
    for tenth in reliability.bins:
        gap = tenth.confidence - tenth.accuracy
        fifths[int(5 * tenth.low + 0.1)] += tenth.count, tenth.count * gap
    return max((abs(total) / count for count, total in fifths if count >= 50), default=0.0)


def count_proofs(nlp: Language, gold: list[Doc]) -> int:
    pipe = nlp.get_pipe("nsr_ner")
    decode = partial(map_decode, max_sweeps=pipe.decoder.max_sweeps)
    return sum(all(decode(g).optimal for g in pipe.tagger.graphs(doc)) for doc in inputs(nlp, gold))


def count_illegal_sentences(nlp: Language, gold: list[Doc]) -> int:
    """Sentences whose best tags, under the mask that the decoder uses, need repair."""
    count, pipe = 0, nlp.get_pipe("nsr_ner")
    for _, window in scored_windows(nlp, inputs(nlp, gold)):
        graph = make_graph(window, pipe.learnt.scheme, masked=pipe.decoder.masked, clamped=True)
        words = window.batch.on_chain
        tags, starts = map_decode(graph).labels[words], window.batch.is_first[words]
        count += len(np.unique(starts.cumsum()[tags != pipe.learnt.scheme.repair(tags, starts)]))
    return count


def results(system: str) -> list[Result]:
    names = {f"accuracy-{system}-{run.seed}" for run in SYSTEMS.get(system, ())}
    return [result for name, result in recorded().items() if name in names]


def summary(runs: list[Result], split: str, key: str, scale: float = 1, digits: int = 3) -> str:
    """The mean, and the standard deviation if there are several runs."""
    values = [scale * run[split][key] for run in runs if key in run.get(split, ())]
    if not values:
        return ""
    spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{spread}"


def f1(runs: list[Result], split: str, key: str = "f1") -> str:
    return summary(runs, split, key, 100, 2) if runs else "not run"
