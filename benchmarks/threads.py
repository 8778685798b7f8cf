"""What `n_threads` gains, and what the default settings lose on a machine that has other work."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import typer
from spacy.training.batchers import minibatch_by_words

from spacy_nsr.corpus.examples import make_examples

from .measuring import alone, inputs, load, medians, record, seconds

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def by_threads(model: Path, test: Path, repeats: int) -> dict[str, float]:
    """Tokens a second through `nlp.pipe`, on Docs that are already tokenised."""
    nlp, gold = load(model, test)

    def speed(n_threads: int) -> float:
        nlp.get_pipe("nsr_ner").n_threads, docs = n_threads, inputs(nlp, gold)
        return sum(map(len, docs)) / seconds(lambda: list(nlp.pipe(docs)))

    speed(1)
    return medians({f"{n} threads": lambda n=n: speed(n) for n in (1, 2)}, repeats)


def tag_and_train(model: Path, test: Path) -> dict[str, float]:
    nlp, gold = load(model, test)
    batches = list(minibatch_by_words(make_examples(nlp, gold), 600))[:40]
    optimizer, texts = nlp.create_optimizer(), [doc.text for doc in gold] * 3
    return {
        "tagging": seconds(lambda: list(nlp.pipe(texts))),
        "training": seconds(lambda: [nlp.update(b, sgd=optimizer, drop=0.4) for b in batches]),
    }


def beside_busy_processes(model: Path, test: Path) -> dict[str, dict[str, float]]:
    default = {name: value for name, value in os.environ.items() if name not in THREAD_VARIABLES}
    environments = {
        "default": default,
        "one thread": default | dict.fromkeys(THREAD_VARIABLES, "1"),
    }
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    figures = {}
    try:
        for name, environment in environments.items():
            with mock.patch.dict(os.environ, environment, clear=True):
                figures[name] = alone(tag_and_train, model, test)
    finally:
        for process in busy:
            process.kill()
    return figures


def main(model: Path, test: Path, repeats: int = 15) -> None:
    figures = {"tokens_per_second": by_threads(model, test, repeats)}
    record("threads", figures | {"busy_seconds": beside_busy_processes(model, test)})


if __name__ == "__main__":
    typer.run(main)
