"""What `spacy-nsr train` makes of few labels, partial labels or lists, for docs/few-labels.md."""

import random
import shutil
import time
from collections import defaultdict
from pathlib import Path

import spacy
import typer
from spacy.tokens import Doc, DocBin

from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import evaluate

from .measuring import publish, record, recorded, run_command
from .runs import CORPORA
from .scoring import MODELS, summary
from .train import train_system

FOLDERS = CORPORA | {"ai": "crossner-ai", "politics": "crossner-politics"}
ROWS = {
    "ai-all": "CrossNER AI, 100 sentences",
    "politics-all": "CrossNER politics, 200 sentences",
    "en-10": "CoNLL-2003, 10 documents",
    "en-30": "CoNLL-2003, 30 documents",
    "en-100": "CoNLL-2003, 100 documents",
    "bc5cdr-30": "`bc5cdr`, 30 documents",
    "bc5cdr-names": "`bc5cdr`, no labels, half of its names as `--names`",
    "bc5cdr-partial": "`bc5cdr`, half of its entities unlabelled, `--partial`",
    "bc5cdr-all": "`bc5cdr`, all labels",
}
PEERS_DEV_DOCS = 50


def documents(corpus: str, split: str) -> list[Doc]:
    return list(read_docs(Path("corpus", FOLDERS[corpus], f"{split}.spacy"), spacy.blank("en")))


def write(docs: list[Doc], path: Path) -> Path:
    DocBin(docs=docs, store_user_data=True).to_disk(path)
    return path


def f1_on_test(model: Path, corpus: str) -> float:
    nlp = spacy.load(model / "model-best")
    return evaluate(nlp, read_docs(Path("corpus", FOLDERS[corpus], "test.spacy"), nlp)).overall.f1


def new_folder(name: str) -> Path:
    shutil.rmtree(folder := MODELS / name, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def arguments_for(corpus: str, kind: str, seed: int, folder: Path) -> list[object]:
    docs, rng = documents(corpus, "train"), random.Random(seed)
    if kind == "names":
        names, flags = defaultdict(set), []
        for ent in (ent for doc in docs for ent in doc.ents):
            names[ent.label_].add(ent.text)
        for label, own in sorted(names.items()):
            chosen = (name.replace('"', '""') for name in rng.sample(sorted(own), len(own) // 2))
            (folder / label).write_text("".join(f'"{name}"\n' for name in chosen), "utf8")
            flags += ["--names", f"{label}={folder / label}"]
        (folder / "texts").write_text("".join(f"{doc.text}\n" for doc in docs), "utf8")
        return [folder / "texts", "--input-format", "lines", *flags]
    if kind == "partial":
        for doc in docs:
            doc.set_ents([ent for ent in doc.ents if rng.random() < 0.5])
    elif kind != "all":
        rng.shuffle(docs)
        docs = docs[: int(kind)]
    return [write(docs, folder / "train.spacy"), *["--partial"] * (kind == "partial")]


def train_and_score(corpus: str, kind: str, system: str, seed: int) -> None:
    folder = new_folder(name := f"few-{corpus}-{kind}-{system}-{seed}")
    arguments, began = arguments_for(corpus, kind, seed, folder), time.process_time()
    if system == "ner":
        dev = documents(corpus, "dev")
        random.Random(seed).shuffle(dev)
        settings = {
            "paths.vectors": "en_core_web_lg",
            "training.patience": 600,
            "system.seed": seed,
        }
        dev_file = write(dev[:PEERS_DEV_DOCS], folder / "dev.spacy")
        train_system("ner-efficiency", arguments, dev_file, folder, settings)
    else:
        run_command("train", *arguments, "--output", folder, "--system.seed", seed)
    record(name, {"seconds": time.process_time() - began, "f1": f1_on_test(folder, corpus)})


def table() -> list[list[str]]:
    rows = [["Training data", "Test F1", "Seconds", "spaCy's `ner`"]]
    for row, title in ROWS.items():
        ours, theirs = (
            [
                {"run": run}
                for name, run in recorded().items()
                if name.startswith(f"few-{row}-{by}-")
            ]
            for by in ("nsr", "ner")
        )
        seconds = f"{max(run['run']['seconds'] for run in ours):.0f}" if ours else ""
        f1, peer = (summary(runs, "run", "f1", scale=100, digits=1) for runs in (ours, theirs))
        rows.append([title, f1 or "not run", seconds, peer])
    return rows


def main(runs: list[str]) -> None:
    """Each run is CORPUS-DATA-SYSTEM-SEED, such as en-30-nsr-0, bc5cdr-names-nsr-1, en-30-ner-0."""
    for corpus, kind, system, seed in (run.split("-") for run in runs):
        train_and_score(corpus, kind, system, int(seed))
    publish("few-labels.md", "few-labels", table())


if __name__ == "__main__":
    typer.run(main)
