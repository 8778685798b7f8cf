"""Wherever a name that was found, or a part of it, stands in its text."""

from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum

import ahocorasick
import regex

from ..text import names
from .stretches import Stretch, plain

_WORD = regex.compile(r"[\p{L}\p{M}]+|\d{4,}")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_IN_A_SENTENCE = regex.compile(r"(?<=[\p{L},] )\p{Ll}+(?:[.,;?!]| \p{L})")


class _Reach(IntEnum):
    """Where a spelling counts as the name."""

    COMMON_WORD = 0  # as a word, but not in lower case inside a sentence: Will, will
    WORD = 1  # as a word, or a hump of CamelCase
    NEARLY_WORD = 2  # also with one more letter: mtran, Trans
    ANYWHERE = 3


def find_mentions(
    found: Iterable[tuple[str, str]], text: str, stop_words: Collection[str]
) -> Iterator[Stretch]:
    """Search a plain text, in one pass and in any case. Each name comes with its label."""
    spellings = ahocorasick.Automaton()
    for name, label in dict.fromkeys(found):
        for spelling, reach in _spellings(name, label, stop_words):
            if reach > spellings.get(spelling, (-1,))[0]:
                spellings.add_word(spelling, (reach, len(spelling), label))
    if not len(spellings):
        return
    spellings.make_automaton()
    for last, (reach, length, label) in spellings.iter(_lower(text)):
        if _counts(text, last + 1 - length, last + 1, reach):
            yield Stretch(last + 1 - length, last + 1, label)


def _spellings(name: str, label: str, stop_words: Collection[str]) -> Iterator[tuple[str, _Reach]]:
    whole, is_person = _lower(plain(name)), names.is_person(label)
    if label in names.NO_NAMES:  # The "March" of a date gives nothing away, and nor does "two".
        if len(whole) >= 4 and whole not in stop_words:
            yield whole, _Reach.WORD
        return
    words = _WORD.findall(regex.sub(r"\p{Cf}", "", name))
    # Beside capitals, a short word in lower case is a particle: of, van, bin.
    parts = [word for word in words if name.islower() or not word.islower() or len(word) > 3]
    forms = [(part, is_person) for part in parts]
    forms += [(form, True) for form in (name, "".join(words), "".join(parts[::-1]))]
    for form, is_telling in forms:
        for spelling in _lower(plain(form)), _lower(plain(form.lower().translate(_UMLAUTS))):
            if not words or (len(spelling) < 2 and (spelling.isascii() or form != name)):
                continue
            if spelling in stop_words:
                if is_telling:
                    yield spelling, _Reach.COMMON_WORD
            elif not is_telling or len(spelling) < 4 or spelling.isdigit():
                yield spelling, _Reach.WORD
            elif len(spelling) >= 6:
                yield spelling, _Reach.ANYWHERE
            else:
                yield spelling, _Reach.NEARLY_WORD if is_person else _Reach.WORD


def _counts(text: str, start: int, end: int, reach: _Reach) -> bool:
    if reach is _Reach.ANYWHERE:
        return True
    if _is_edge(text, start) and _is_edge(text, end):
        return reach is not _Reach.COMMON_WORD or not _IN_A_SENTENCE.match(text, start)
    return reach is _Reach.NEARLY_WORD and any(
        _is_edge(text, start + shift - 1) and _is_edge(text, end + shift) for shift in (0, 1)
    )


def _is_edge(text: str, position: int) -> bool:
    """Scripts without case often have no spaces either, so a word may end anywhere in them."""
    if not 0 < position < len(text):
        return True
    before, after = text[position - 1], text[position]
    if before.isdigit() or after.isdigit():
        return not (before + after).isdigit()
    is_hump = after.isupper() and (before.islower() or text[position + 1 : position + 2].islower())
    return is_hump or before.lower() == before.upper() or after.lower() == after.upper()


def _lower(text: str) -> str:
    """At the same length, for a plain text."""
    return text.lower().replace("ς", "\u03c3")
