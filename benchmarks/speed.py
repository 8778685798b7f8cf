"""Prediction speed of pipelines against each other, from raw text, on one core and on two."""

import statistics
from pathlib import Path

import spacy
import torch
import typer
from spacy.language import Language
from threadpoolctl import threadpool_limits

from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import evaluate
from spacy_nsr.pipeline import component

from .measuring import medians, record, seconds, timing

SHORT = "Peter Such took two wickets for Essex on Friday."


def cold_seconds(model: Path, texts: list[str]) -> float:
    """A newly loaded pipeline has nothing in its tokenizer's cache."""
    nlp = spacy.load(model)
    return seconds(lambda: list(nlp.pipe(texts)))


def sentence_seconds(nlp: Language) -> float:
    return statistics.median(seconds(lambda: nlp(SHORT)) for _ in range(100))


def search_share(nlp: Language, texts: list[str]) -> float:
    """The share of prediction that goes to decoding and confidence, with their Python."""
    spent: list[float] = []
    with timing(component, "search_window", spent):
        total = seconds(lambda: list(nlp.pipe(texts)))
    return sum(spent) / total


def main(name: str, test: Path, models: list[str], repeats: int = 5) -> None:
    """Give each model as LABEL=FOLDER."""
    paths = {label: Path(folder) for label, folder in (model.split("=", 1) for model in models)}
    pipelines = {label: spacy.load(path) for label, path in paths.items()}
    first = next(iter(pipelines.values()))
    texts = [doc.text for doc in read_docs(test, first)]
    n_tokens = sum(len(first.make_doc(text)) for text in texts)
    figures = {
        label: {"f1": evaluate(nlp, read_docs(test, nlp)).overall.f1}
        for label, nlp in pipelines.items()
    }
    for threads in (2, 1):
        torch.set_num_threads(threads)
        with threadpool_limits(threads):
            cold = {k: lambda path=path: cold_seconds(path, texts) for k, path in paths.items()}
            for label, spent in medians(cold, repeats).items():
                figures[label][f"tokens_per_second_{threads}_threads"] = n_tokens / spent
    short = {k: lambda nlp=nlp: sentence_seconds(nlp) for k, nlp in pipelines.items()}
    for label, spent in medians(short, repeats).items():
        figures[label]["sentence_ms"] = 1000 * spent
        if "nsr_ner" in pipelines[label].pipe_names:
            figures[label]["search_share"] = search_share(pipelines[label], texts)
    record(f"speed-{name}", figures)


if __name__ == "__main__":
    typer.run(main)
