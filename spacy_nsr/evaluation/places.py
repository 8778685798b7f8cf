"""Telling a reader where in a corpus a mention is."""

import re
from dataclasses import dataclass

from spacy.tokens import Doc

from ..corpus import place_of
from ..corpus.errors import printable
from .mentions import Mention, Ranges

CONTEXT_CHARS = 28


@dataclass(frozen=True)
class Place:
    """`source` is `FILE:LINE` where the reader knows it; `character` counts within the Doc."""

    source: str
    character: int
    before: str
    text: str
    after: str

    def __str__(self) -> str:
        return f"{self.source}  {self.before}[{self.text}]{self.after}".rstrip()


class Places:
    """Finds the places of mentions in one Doc, the `number`th of its corpus."""

    def __init__(self, doc: Doc, number: int):
        self._doc = doc
        self._number = number
        self._text = doc.text
        self._tokens = Ranges.of_tokens(doc)

    def of(self, mention: Mention) -> Place:
        token = self._tokens.overlapping(mention.start, mention.end).start
        source = printable(place_of(self._doc, token) or f"document {self._number}")
        return Place(source, mention.start, *in_context(self._text, mention.start, mention.end))


def in_context(text: str, start: int, end: int) -> tuple[str, str, str]:
    """A few whole words before a range, the range, and a few after, all on one line."""
    before = text[max(start - CONTEXT_CHARS, 0) : start]
    after = text[end : end + CONTEXT_CHARS]
    if start > CONTEXT_CHARS:
        before = "…" + before.split(" ", 1)[-1]
    if end + CONTEXT_CHARS < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    return _one_line(before), _one_line(text[start:end]), _one_line(after)


def _one_line(text: str) -> str:
    """Control characters go too: a terminal would obey them."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)
