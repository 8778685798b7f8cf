"""The cost of more entity types: the same Docs and skip edges, with labels dealt out by name."""

import zlib
from itertools import islice
from pathlib import Path

import spacy
import typer
from spacy.language import Language
from spacy.tokens import Span
from spacy.training import Example
from spacy.training.batchers import minibatch_by_words

from spacy_nsr.corpus import read_docs
from spacy_nsr.corpus.examples import make_examples

from .measuring import alone, medians, peak_megabytes, record, seconds

N_DOCS, BATCH_WORDS = 60, 600


def untrained(corpus: Path, n_types: int) -> tuple[Language, list[Example]]:
    nlp = spacy.blank("en")
    docs = list(islice(read_docs(corpus, nlp), N_DOCS))
    labels = [f"TYPE{k}" for k in range(n_types)]
    for doc in docs:
        kinds = (labels[zlib.crc32(ent.text.encode()) % n_types] for ent in doc.ents)
        doc.ents = [Span(doc, e.start, e.end, k) for e, k in zip(doc.ents, kinds, strict=True)]
    examples = list(make_examples(nlp, docs))
    nlp.add_pipe("nsr_ner").initialize(lambda: examples, nlp=nlp, labels=labels)
    return nlp, examples


def step_seconds(nlp: Language, examples: list[Example]) -> float:
    batches, optimizer = list(minibatch_by_words(examples, BATCH_WORDS)), nlp.create_optimizer()
    return seconds(lambda: [nlp.update(b, sgd=optimizer, drop=0.4) for b in batches]) / len(batches)


def train_and_tag(corpus: Path, n_types: int) -> dict[str, float]:
    nlp, examples = untrained(corpus, n_types)
    step = step_seconds(nlp, examples)
    list(nlp.pipe(example.text for example in examples))
    return {"step_seconds": step, "peak_mb": peak_megabytes()}


def main(corpus: Path, repeats: int = 3) -> None:
    pipelines = {n: untrained(corpus, n) for n in (4, 18, 66)}
    steps = {f"{n} types": lambda p=pair: step_seconds(*p) for n, pair in pipelines.items()}
    figures = {"step_seconds": medians(steps, repeats)}
    record(
        "many-types", figures | {f"{n} types": alone(train_and_tag, corpus, n) for n in (4, 400)}
    )


if __name__ == "__main__":
    typer.run(main)
