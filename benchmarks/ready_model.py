"""en_nsr against other pipelines on human-labelled corpora, and against its teacher on raw text."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple
from pathlib import Path

import numpy as np
import spacy
import srsly
import typer
from spacy.language import Language
from spacy.tokens import Doc, Span

import spacy_nsr
from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import Counts, evaluate

from .measuring import record

# The corpora share these three kinds only.
_KINDS = {
    "person": ("PER", "PERSON"),
    "organisation": ("ORG", "ORGANIZATION"),
    "place": ("LOC", "GPE", "FAC", "LOCATION", "FACILITY"),
}
KINDS = {label: kind for kind, labels in _KINDS.items() for label in labels}
_CLOSERS = {*".,;:!?)]}%", "'s", "'S", "n't", "'re", "'ve", "'ll", "'d", "'m", "'", "’s", "”"}  # noqa: RUF001
_OPENERS = {*"([{$", "“"}
_LAST_MARKS = {*".!?\"'”)"}


def as_written(gold: Doc, nlp: Language) -> tuple[Doc, list[int]]:
    """The gold tokens with natural spacing and no sentence marks, and each one's place among them.

    A blank line follows a sentence that has no final stop, such as a headline.
    """
    words, spaces, places = [], [], []
    for sentence in gold.sents:
        in_quotes = False
        for token in sentence:
            closes = token.text in _CLOSERS or (token.text == '"' and in_quotes)
            in_quotes ^= token.text == '"'
            if closes and spaces:
                spaces[-1] = False
            places.append(len(words))
            words.append(token.text)
            spaces.append(token.text not in _OPENERS and not (token.text == '"' and in_quotes))
        if words[-1] not in _LAST_MARKS:
            spaces[-1:] = False, False
            words.append("\n\n")
    return Doc(nlp.vocab, words=words, spaces=spaces), places


def comparable(entities: Iterable[Span]) -> set[tuple[int, int, str]]:
    """Without a leading "the" and a final "'s", on which the corpora disagree."""
    found = set()
    for entity in entities:
        words = [token for token in entity if not token.is_space]
        if len(words) > 1 and words[0].lower_ == "the":
            del words[0]
        if len(words) > 1 and words[-1].lower_.replace("’", "'") == "'s":  # noqa: RUF001
            del words[-1]
        if words and (kind := KINDS.get(entity.label_.upper())):
            found.add((words[0].i, words[-1].i, kind))
    return found


def f1_on_names(nlp: Language, corpus: Path) -> float:
    counts, gold = Counts(), list(read_docs(corpus, spacy.blank("en")))
    docs, all_places = zip(*(as_written(doc, nlp) for doc in gold), strict=True)
    for doc, places, predicted in zip(gold, all_places, nlp.pipe(docs, batch_size=8), strict=True):
        expected = {(places[a], places[b], kind) for a, b, kind in comparable(doc.ents)}
        found = comparable(predicted.ents)
        counts.correct += len(expected & found)
        counts.predicted += len(found)
        counts.gold += len(expected)
    return counts.f1


def agreement(nlp: Language, labelled: Path) -> dict[str, list[float]]:
    """F1 against the teacher's entities, and their number: overall, by label and by source."""
    scores = evaluate(nlp, read_docs(labelled, nlp), raw_text=True)
    sources = defaultdict(list)
    for line, counts in zip(srsly.read_jsonl(labelled), scores.per_document, strict=True):
        sources[line.get("source", "no source")].append(astuple(counts))
    by_source = {name: Counts(*np.sum(rows, axis=0).tolist()) for name, rows in sources.items()}
    groups = {"all": scores.overall, **scores.per_type, **by_source}
    return {name: [counts.f1, counts.gold] for name, counts in groups.items()}


def main(pipeline: str, corpora: list[Path], labelled: Path | None = None, name: str = "") -> None:
    """--labelled is JSON Lines that the teacher labelled and the pipeline was not trained on."""
    nlp = spacy_nsr.load(pipeline)
    figures = {"/".join(path.parts[-2:]): f1_on_names(nlp, path) for path in corpora}
    teacher = {"agreement": agreement(nlp, labelled)} if labelled else {}
    record(f"ready-{name or pipeline}", figures | teacher)


if __name__ == "__main__":
    typer.run(main)
