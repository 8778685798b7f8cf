"""Copies of training Docs in other cases and layouts, so that a model copes with those too."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ..settings import check_number
from .docs import INSIDE, OUTSIDE
from .examples import Augmenter, RawText, unlabelled_copy

_SEPARATORS = ("\n", "\n", "\r\n", "\t")
_LINE_WIDTHS = (20, 80)  # characters; narrow lines break more names
_LIST_LENGTHS = (8, 40)
_PLAIN_ITEMS = 0.15  # the share of a list's items that are no entity


class _Token(NamedTuple):
    text: str
    space: bool
    code: int  # Token.ent_iob
    label: int
    starts_sentence: bool | None


def _tokens(doc: Doc) -> list[_Token]:
    return [
        _Token(t.text, bool(t.whitespace_), t.ent_iob, t.ent_type, t.is_sent_start) for t in doc
    ]


def _doc(like: Doc, tokens: list[_Token]) -> Doc:
    texts, spaces, codes, labels, starts = map(list, zip(*tokens, strict=True))
    doc = Doc(like.vocab, words=texts, spaces=spaces, sent_starts=starts)
    values: Any = np.array([codes, labels], dtype=np.uint64).T
    return doc.from_array([ENT_IOB, ENT_TYPE], values)


def recased(doc: Doc, recase: Callable[[str], str]) -> Doc:
    return _doc(doc, [token._replace(text=recase(token.text)) for token in _tokens(doc)])


def wrapped(doc: Doc, width: int, line_break: str = "\n") -> Doc:
    """The text in lines of about `width` characters, as in an e-mail or a PDF file."""
    tokens: list[_Token] = []
    column = 0
    for token in _tokens(doc):
        if column + len(token.text) > width and column and tokens[-1].space:
            code, label = (INSIDE, token.label) if token.code == INSIDE else (OUTSIDE, 0)
            starts = None if token.starts_sentence is None else False
            tokens[-1] = tokens[-1]._replace(space=False)
            tokens.append(_Token(line_break, False, code, label, starts))
            column = 0
        tokens.append(token)
        column = 0 if "\n" in token.text else column + len(token.text) + token.space
    return _doc(doc, tokens)


def listed(doc: Doc, separator: str, length: int) -> Doc:
    """Some of the Doc's entities, and a few plain words, as a list or a row of a table."""
    source = _tokens(doc)
    names = [source[ent.start : ent.end] for ent in {ent.text: ent for ent in doc.ents}.values()]
    items = random.sample(names, min(length, len(names)))
    plain = [[token] for token in source if token.code == OUTSIDE and token.text.strip()]
    items += random.sample(plain, min(round(_PLAIN_ITEMS * len(items)), len(plain)))
    random.shuffle(items)
    gap = _Token(separator, False, OUTSIDE, 0, None)
    tokens = [t for *words, last in items for t in (*words, last._replace(space=False), gap)]
    return _doc(doc, [token._replace(starts_sentence=None) for token in tokens[:-1]])


@dataclass(frozen=True)
class Variants:
    level: float
    lower: float
    upper: float
    title: float
    wrapped: float
    lists: float

    def __call__(self, nlp: Language, example: Example) -> Iterator[Example]:
        raw_text, gold = RawText(self.level), example.reference
        yield from raw_text(nlp, example)
        for copy in self._copies(gold) if len(gold) else ():
            yield from raw_text(nlp, Example(unlabelled_copy(copy, nlp.vocab), copy))

    def _copies(self, gold: Doc) -> Iterator[Doc]:
        cases = (self.lower, str.lower), (self.upper, str.upper), (self.title, str.capitalize)
        for share, recase in cases:
            if random.random() < share:
                yield recased(gold, recase)
        if random.random() < self.wrapped:
            yield wrapped(gold, random.randint(*_LINE_WIDTHS))
        if random.random() < self.lists and gold.ents:
            yield listed(gold, random.choice(_SEPARATORS), random.randint(*_LIST_LENGTHS))


@registry.augmenters("spacy_nsr.Variants.v1")
def make_variants(
    level: float = 0.2,
    lower: float = 0.12,
    upper: float = 0.03,
    title: float = 0.06,
    wrapped: float = 0.08,
    lists: float = 0.15,
) -> Augmenter:
    """Add copies of these shares of the Docs: recased, wrapped, and as lists of their entities.

    `level` of all Docs are shown as `nlp(text)` would see them, as by spacy_nsr.RawText.v1.
    """
    shares = {"lower": lower, "upper": upper, "title": title, "wrapped": wrapped, "lists": lists}
    for name, share in {"level": level, **shares}.items():
        check_number(name, share, maximum=1)
    return Variants(level, **shares)
