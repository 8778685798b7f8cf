"""Test F1 of a run, apart for the entities with a word that it knows only by its spelling."""

import spacy
import typer
from spacy.tokens import Doc

from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import Counts

from .measuring import inputs, record
from .runs import CORPORA, RUNS
from .scoring import MODELS


def counts(gold: list[Doc], found: list[Doc], known: set[str], all_known: bool) -> Counts:
    """Of the entities whose words are all `known` in lower case, or of the others."""
    expected, predicted = (
        {
            (index, ent.start, ent.end, ent.label_)
            for index, doc in enumerate(docs)
            for ent in doc.ents
            if all(token.lower_ in known for token in ent) == all_known
        }
        for docs in (gold, found)
    )
    return Counts(len(expected & predicted), len(predicted), len(expected))


def main(names: list[str]) -> None:
    """NAMES are trained runs with GloVe, whose words are all in lower case."""
    figures = {}
    for name in names:
        nlp = spacy.load(MODELS / name / "model-best")
        known = {token.lower_ for doc in read_docs(MODELS / name / "data", nlp) for token in doc}
        known |= {nlp.vocab.strings[key] for key in nlp.vocab.vectors}
        gold = list(read_docs(f"corpus/{CORPORA[RUNS[name].corpus]}/test.spacy", nlp))
        found = list(nlp.pipe(inputs(nlp, gold)))
        parts = {
            "known": counts(gold, found, known, True),
            "others": counts(gold, found, known, False),
        }
        figures[name] = {kind: part.to_json() for kind, part in parts.items()}
    record("missing-vectors", figures)


if __name__ == "__main__":
    typer.run(main)
