"""A corpus that people labelled, as passages whose spans say which of our labels may be right."""

import re
from collections.abc import Iterator
from pathlib import Path

from spacy_nsr.corpus import CharSpan

from .passages import NONE_OF, Passage, read_columns
from .sources import Corpus, meaning

_TITLE = re.compile(r"(?:Mr|Mrs|Ms|Miss|Dr)\.? ")
_SUFFIX = re.compile(r"['\u2019][^\W\d]+$")
_POSSESSIVE = re.compile(r" ?['\u2019]s?$")
_ARTICLE = re.compile("[Tt]he ")


def read_corpus(corpus: Corpus, path: Path, n_tokens: int = 200) -> list[Passage]:
    return [_translated(corpus, passage) for passage in read_columns(path, n_tokens)]


def without_possessives(passage: Passage) -> Passage:
    """OntoNotes, and so the English teacher, takes the 's of "Ann's" into the name."""
    text = passage.text
    spans = [
        span._replace(end=found.start())
        if span.label in ("PERSON", "GPE", "ORG", "LOC", "FAC", "PRODUCT")
        and (found := _POSSESSIVE.search(text, span.start + 1, span.end))
        else span
        for span in passage.spans
    ]
    return passage._replace(spans=spans)


def without_articles(passage: Passage) -> Passage:
    return passage._replace(spans=[_core(passage.text, span) for span in passage.spans])


def completed(corpus: Corpus, gold: Passage, teacher: Passage | None = None) -> Passage:
    """The gold spans, made exact where the teacher agrees, and what is known of the other words."""
    outside = NONE_OF + corpus.covers
    if teacher is None:
        ends = [0, *(end for span in gold.spans for end in span[:2]), len(gold.text)]
        gaps = [CharSpan(*gap, outside) for gap in zip(ends[::2], ends[1::2], strict=True)]
        return gold._replace(spans=sorted(gold.spans + [g for g in gaps if g.start < g.end]))
    spans = {span[:2]: span for span in gold.spans}
    for guess in without_possessives(teacher).spans:
        rivals = [s for s in gold.spans if s.start < guess.end and guess.start < s.end]
        if not rivals:
            is_denied = guess.label in corpus.covers.split("|")
            spans[guess[:2]] = guess._replace(label=outside) if is_denied else guess
            continue
        rival, *others = rivals
        is_same = not others and _core(gold.text, rival)[:2] == _core(gold.text, guess)[:2]
        if is_same and guess.label in rival.label.split("|"):
            spans[rival[:2]] = guess
    return gold._replace(spans=sorted(spans.values()))


def _core(text: str, span: CharSpan) -> CharSpan:
    article = _ARTICLE.match(text, span.start, span.end - 1)
    return span._replace(start=article.end()) if article else span


def _translated(corpus: Corpus, passage: Passage) -> Passage:
    fine = passage.relabelled(lambda label: f"{corpus.fine_scheme}/{label}").spans
    return Passage(passage.text, list(_spans(corpus, passage)), fine if corpus.fine_scheme else [])


def _spans(corpus: Corpus, passage: Passage) -> Iterator[CharSpan]:
    text = passage.text
    for start, end, theirs in passage.spans:
        label = meaning(theirs)
        if title := _TITLE.match(text, start, end - 1):
            start = title.end()
        if corpus.lang == "tr" and (suffix := _SUFFIX.search(text, start + 1, end)):
            end = suffix.start()
        if "@" in text[max(start - 1, 0) : start + 1] or (corpus.fine_scheme and not label):
            yield CharSpan(start, end, NONE_OF)  # Corpora disagree on whether a handle is a name.
        elif label and (label == "PERSON" or corpus.covers != "PERSON"):
            yield CharSpan(start, end, label)
