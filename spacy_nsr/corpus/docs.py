"""Putting gold annotation on Docs, and remembering where each Doc was read."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc

from ..arrays import IOB_BEGIN, IOB_INSIDE, IOB_OUTSIDE, IOB_UNKNOWN

# The span group of suggestions that someone turned down, named as in spaCy and Prodigy.
REJECTED_KEY = "incorrect_spans"
# Keyed as a span extension is, so that DocBin, Doc.from_docs and Span.as_doc carry it.
_LOST = "._.", "nsr_lost"


class TokenSpan(NamedTuple):
    """An entity over tokens `start` to `end`, exclusive."""

    start: int
    end: int
    label: str


class CharSpan(NamedTuple):
    """An entity over characters `start` to `end`, exclusive."""

    start: int
    end: int
    label: str


def set_gold_entities(doc: Doc, entities: Iterable[TokenSpan], unknown: Iterable[int]) -> None:
    """Annotate every token at once: in an entity, unknown, or else outside."""
    if not len(doc):
        return
    values: Any = np.zeros((len(doc), 2), dtype=np.uint64)
    values[:, 0] = IOB_OUTSIDE
    values[list(unknown), 0] = IOB_UNKNOWN
    for start, end, label in entities:
        values[start:end, 0] = IOB_INSIDE
        values[start, 0] = IOB_BEGIN
        values[start:end, 1] = doc.vocab.strings.add(label)
    doc.from_array(["ENT_IOB", "ENT_TYPE"], values)


def trim_entities(doc: Doc) -> Doc:
    """The Doc or, if an entity starts or ends with whitespace, a copy in which none does."""
    if not any(edge.text.isspace() for entity in doc.ents for edge in (entity[0], entity[-1])):
        return doc
    doc, trimmed = doc.copy(), []
    for entity in doc.ents:
        if words := [token.i for token in entity if not token.text.isspace()]:
            trimmed.append(TokenSpan(words[0], words[-1] + 1, entity.label_))
    set_gold_entities(doc, trimmed, (token.i for token in doc if token.ent_iob == IOB_UNKNOWN))
    return doc


def clear_attributes(doc: Doc, names: list[int | str]) -> Doc:
    """Unset these attributes on every token."""
    zeros: Any = np.zeros((len(doc), len(names)), dtype=np.uint64)
    return doc.from_array(names, zeros) if len(doc) else doc


def has_text(doc: Doc, text: str, nlp: Language) -> bool:
    """Whether the tokenizer kept the text. spaCy's own class does, and `doc.text` is slow."""
    return type(nlp.tokenizer) is Tokenizer or doc.text == text


def same_tokens(one: Doc, other: Doc) -> bool:
    """Whether they have the same words and spaces, and so the same text."""
    return np.array_equal(one.to_array(["ORTH", "SPACY"]), other.to_array(["ORTH", "SPACY"]))


def set_norms(doc: Doc, nlp: Language) -> Doc:
    """Give each token the norm that `nlp(doc.text)` would, such as "not" for the n't of "can't"."""
    clear_attributes(doc, ["NORM"])
    if not len(doc) or not isinstance(nlp.tokenizer, Tokenizer) or not nlp.tokenizer.rules:
        return doc
    own = nlp.tokenizer(doc.text).to_array(["IDX", "LENGTH", "NORM"])
    bounds = doc.to_array(["IDX", "LENGTH"])
    nearest = own.take(own[:, 0].searchsorted(bounds[:, 0]), axis=0, mode="clip")
    norms: Any = nearest[:, 2] * (nearest[:, :2] == bounds).all(axis=1)
    return doc.from_array(["NORM"], norms)


# Beside the Docs rather than in `user_data`, which would be saved and merged with them.
_places: WeakKeyDictionary[Doc, tuple[str, Sequence[int] | None]] = WeakKeyDictionary()


def remember_place(doc: Doc, place: str, lines: Sequence[int] | None = None) -> None:
    """Record the place of a whole Doc or, with `lines`, its file and the line of each token."""
    _places[doc] = place, lines


def place_of(doc: Doc, token: int = 0) -> str | None:
    """Where a token was read: `FILE:LINE`, or `FILE, document N` for a `.spacy` file.

    `None` for a Doc that no reader made, such as a copy.
    """
    place, lines = _places.get(doc, (None, None))
    return f"{place}:{lines[token]}" if lines else place


def remember_lost_span(doc: Doc, span: CharSpan) -> None:
    key: Any = *_LOST, span.start, span.end
    doc.user_data[key] = span.label


def lost_spans(doc: Doc) -> list[CharSpan]:
    """The gold entities that the reader could not put on this Doc, as they split a token."""
    return sorted(CharSpan(key[2], key[3], doc.user_data[key]) for key in _lost_keys(doc))


def clear_entities(doc: Doc) -> Doc:
    for key in _lost_keys(doc):
        del doc.user_data[key]
    doc.spans.pop(REJECTED_KEY, None)
    return clear_attributes(doc, ["ENT_IOB", "ENT_TYPE", "ENT_KB_ID", "ENT_ID"])


def _lost_keys(doc: Doc) -> list[Any]:
    return [key for key in doc.user_data if isinstance(key, tuple) and key[:2] == _LOST]
