"""Labelling what `suggest` chooses, against 100 random documents, for docs/few-labels.md."""

import json
import random
import statistics
from pathlib import Path

import spacy
import typer
from spacy.tokens import Doc

from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import evaluate

from .few_labels import FOLDERS, documents, new_folder, write
from .measuring import record, run_command

RANDOM_DOCS, SHARE, ROUNDS = 100, 0.6, 3


def main(corpus: str, seed: int = 0, split: str = "test") -> None:
    """The corpus's own labels stand in for a person's. Each round adds a third of the tokens."""
    folder, pool = new_folder(name := f"suggest-{corpus}-{seed}"), documents(corpus, "train")
    dev = write(documents(corpus, "dev")[:10], folder / "dev.spacy")

    def train(docs: list[Doc]) -> float:
        flags = "--dev", dev, "--force", "--system.seed", seed, "--training.score_weights.ents_f", 0
        run_command("train", write(docs, folder / "train.spacy"), "--output", folder, *flags)
        nlp = spacy.load(folder / "model-best")
        gold = read_docs(Path("corpus", FOLDERS[corpus], f"{split}.spacy"), nlp)
        return evaluate(nlp, gold).overall.f1

    budget = SHARE * RANDOM_DOCS * statistics.mean(map(len, pool))
    figures = {"random": train(random.Random(seed).sample(pool, RANDOM_DOCS))}
    chosen: dict[int, Doc] = {}
    for done in range(ROUNDS):
        records = ({"n": n, "text": doc.text} for n, doc in enumerate(pool) if n not in chosen)
        (texts := folder / "texts.jsonl").write_text("\n".join(map(json.dumps, records)))
        model, output = folder / "model-best" if done else "en_nsr", folder / "next.jsonl"
        run_command("suggest", model, texts, output, "--count", RANDOM_DOCS, "--force")
        for n in (json.loads(line)["n"] for line in output.read_bytes().splitlines()):
            if sum(map(len, [*chosen.values(), pool[n]])) > budget * (done + 1) / ROUNDS:
                break
            chosen[n] = pool[n]
        figures["suggested"] = train(list(chosen.values()))
    record(name, figures | {"split": split, "documents": len(chosen)})


if __name__ == "__main__":
    typer.run(main)
