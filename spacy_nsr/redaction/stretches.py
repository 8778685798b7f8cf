"""Stretches of characters to hide, and the plain spelling of a text in which they are sought."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

_UNSEEN = regex.compile(r"[\u0300-\u036f\p{Default_Ignorable_Code_Point}]")
# What Unicode does not take apart, as people type it without the key.
_TYPED = str.maketrans(
    {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
    | dict(zip("øØłŁđĐıς’‐‒–−", "oOlLdDiσ'----", strict=True))  # noqa: RUF001
)
# Scripts without case often have no spaces either, so their letters never make a word longer.
_PIECE = r"[\p{Cased}\d\p{M}_]++"
# An identifier such as 48-2213-AB, or else a word, a double name or a name with dots, as of a file.
UNIT = regex.compile(
    rf"(?=[\p{{Cased}}_./:-]{{0,40}}\d){_PIECE}(?:[./:-]{_PIECE})*+"
    rf"|{_PIECE}(?:(?:-(?=\p{{Lu}}|[\w-]{{1,40}}\.\p{{Ll}})|\.(?=\p{{Ll}})){_PIECE})*+"
)


class Stretch(NamedTuple):
    start: int
    end: int
    label: str


class PlainText:
    """A text without accents, invisible characters and variants such as full-width digits."""

    def __init__(self, original: str) -> None:
        pieces = list(map(_plain_character, original))
        self.text = "".join(pieces)
        self._offsets = np.fromiter(map(len, ["", *pieces]), np.int64).cumsum()

    def from_original(self, stretch: Stretch) -> Stretch:
        start, end, label = stretch
        return Stretch(int(self._offsets[start]), int(self._offsets[end]), label)

    def to_original(self, stretch: Stretch) -> Stretch:
        """With the whole of a ligature, and the accents that follow the last letter."""
        start, end, label = stretch
        first, last, after = self._offsets.searchsorted([start, end - 1, end], "right").tolist()
        return Stretch(first - 1, max(last, after - 1), label)


def plain(text: str) -> str:
    return "".join(map(_plain_character, text))


@lru_cache(2**16)
def _plain_character(character: str) -> str:
    bare = _UNSEEN.sub("", unicodedata.normalize("NFKD", character))
    return unicodedata.normalize("NFC", bare).translate(_TYPED)


def widen(stretches: Iterable[Stretch], units: Sequence[tuple[int, int]]) -> Iterator[Stretch]:
    """Take in the rest of any unit that a stretch begins or ends in. Units are in order, apart."""
    for start, end, label in stretches:
        first, last = bisect_left(units, (start + 1, 0)) - 1, bisect_left(units, (end, 0)) - 1
        if first >= 0 and start < units[first][1]:
            start = units[first][0]
        yield Stretch(start, max(end, units[last][1]) if last >= 0 else end, label)


def merge(stretches: Iterable[Stretch]) -> list[Stretch]:
    """Stretches that overlap become one, with the label of the first of the longest."""
    merged: list[Stretch] = []
    longest = 0
    for start, end, label in sorted(stretches, key=lambda stretch: stretch.start):
        if merged and start < merged[-1].end:
            last = merged.pop()
            label = label if end - start > longest else last.label
            longest, start, end = max(longest, end - start), last.start, max(last.end, end)
        else:
            longest = end - start
        merged.append(Stretch(start, end, label))
    return merged
