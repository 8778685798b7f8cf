"""Spread a corpus's entities over more types, to measure what many labels cost."""

from pathlib import Path

import spacy
import typer
from spacy.tokens import Doc, DocBin, Span

from spacy_nsr.corpus import read_docs


def relabel(doc: Doc, labels: list[str]) -> Doc:
    """The type follows from the old label and the first letter, so a model can learn it."""
    doc.ents = [
        Span(doc, ent.start, ent.end, labels[(ent.label + ord(ent.text[0]) // 4) % len(labels)])
        for ent in doc.ents
    ]
    return doc


def main(source: Path, output: Path, types: int = 18) -> None:
    labels = [f"TYPE{number}" for number in range(types)]
    docs = read_docs(source, spacy.blank("xx"))
    DocBin(docs=(relabel(doc, labels) for doc in docs)).to_disk(output)


if __name__ == "__main__":
    typer.run(main)
