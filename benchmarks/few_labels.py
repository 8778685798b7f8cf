"""Test F1 by the number of labelled documents: from nothing, from en_nsr, and for spaCy's `ner`."""

import random
from pathlib import Path
from typing import Any

import spacy
import typer
from spacy.tokens import DocBin

from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import evaluate
from spacy_nsr.training.plan import length_for

from .measuring import publish, record, recorded
from .runs import CORPORA
from .scoring import MODELS, results, summary
from .train import train_system

SYSTEMS = {"start": "`--start-from en_nsr`", "scratch": "From scratch", "ner": "spaCy's `ner`"}
ROWS = [("en", 10), ("en", 30), ("en", 100), ("en", 0), ("bc5cdr", 30)]
DEV_DOCS = 50


def subset(source: Path, size: int, seed: int, target: Path) -> int:
    """Write a random `size` of the documents, or all for 0. Returns their tokens."""
    docs = list(read_docs(source, spacy.blank("en")))
    random.Random(seed).shuffle(docs)
    docs = docs[: size or None]
    DocBin(docs=docs, store_user_data=True).to_disk(target)
    return sum(map(len, docs))


def train_and_score(corpus: str, size: int, system: str, seed: int) -> None:
    name, folder = f"few-{corpus}-{size}-{system}-{seed}", Path("corpus", CORPORA[corpus])
    (output := MODELS / name).mkdir(parents=True, exist_ok=True)
    n_tokens = subset(folder / "train.spacy", size, seed, train := output / "train.spacy")
    subset(folder / "dev.spacy", DEV_DOCS if size else 0, seed, dev := output / "dev.spacy")
    settings: dict[str, Any] = {"start-from": "en_nsr"}
    if system == "scratch":
        settings = {"paths.vectors": "en_core_web_lg", **length_for(n_tokens, False, False, {})}
    elif system == "ner":
        settings = {"paths.vectors": "en_core_web_lg", "training.patience": 600}
    settings["system.seed"] = seed
    train_system("ner-efficiency" if system == "ner" else "nsr", [train], dev, output, settings)
    nlp = spacy.load(output / "model-best")
    record(name, {"f1": evaluate(nlp, read_docs(folder / "test.spacy", nlp)).overall.f1})


def cell(corpus: str, size: int, system: str) -> str:
    if not size and system != "start":  # These are the runs of the accuracy table.
        runs = results(f"{corpus}-{'nsr' if system == 'scratch' else system}")[:1]
    else:
        prefix = f"few-{corpus}-{size}-{system}-"
        runs = [{"test": run} for name, run in recorded().items() if name.startswith(prefix)]
    return summary(runs, "test", "f1", scale=100, digits=1) or "not run"


def table() -> list[list[str]]:
    rows = [["Test F1", "Documents", *SYSTEMS.values()]]
    for corpus, size in ROWS:
        cells = [cell(corpus, size, system) for system in SYSTEMS]
        rows.append([f"`{CORPORA[corpus]}`", str(size or "all"), *cells])
    return rows


def main(runs: list[str]) -> None:
    """Each run is CORPUS-DOCUMENTS-SYSTEM-SEED, such as en-30-start-0 or bc5cdr-30-ner-0."""
    for corpus, size, system, seed in (run.split("-") for run in runs):
        train_and_score(corpus, int(size), system, int(seed))
    publish("few-labels.md", "few-labels", table())


if __name__ == "__main__":
    typer.run(main)
