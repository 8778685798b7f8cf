"""Checking a file's marks: the units of their offsets, what they cover, and overlaps."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence

from .docs import CharSpan
from .entry import UNSURE, Entry, Mark, Tokens
from .errors import SURROGATE, CorpusError, Notices, count, notice, quote
from .options import ReadOptions

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class MarkChecker:
    """Turns the marks of a file's entries into spans of characters that do not overlap."""

    def __init__(self, options: ReadOptions, notices: Notices) -> None:
        self._options, self._notices = options, notices
        self._like_utf16, self._first_like_utf16, self._unlike_utf16 = 0, "", 0

    def spans(self, entry: Entry) -> list[CharSpan]:
        """The entities in order, and then the stretches that are `UNSURE`."""
        spans = self.checked(entry.marks or [], entry)
        entities = list(dict.fromkeys(span for span in spans if span.label != UNSURE))
        return self._apart(entities, entry) + [span for span in spans if span.label == UNSURE]

    def checked(self, marks: Sequence[Mark], entry: Entry) -> list[CharSpan]:
        """The marks in characters, without whitespace at their edges."""
        for label in filter(SURROGATE.search, {mark.label for mark in marks}):
            raise CorpusError(
                f"{entry.first_place}: the label {quote(label)} holds half of a UTF-16 pair. "
                "Remove it or complete it."
            )
        if isinstance(entry.tokens, Tokens):  # The offsets are our own.
            return [CharSpan(*mark[:3]) for mark in marks]
        marks = marks if entry.tokens is not None else self._in_characters(marks, entry)
        return [self._trimmed(mark, entry) for mark in marks]

    def finish(self) -> None:
        if self._like_utf16 > self._unlike_utf16:
            notice(
                f"{self._first_like_utf16}: in {count(self._like_utf16, 'text')} with emoji or "
                "the like, the offsets look like UTF-16 units, as doccano counts. They are read as "
                "characters, and may mark the wrong words. Give --offsets utf16 or --offsets chars."
            )

    def _in_characters(self, marks: Sequence[Mark], entry: Entry) -> Sequence[Mark]:
        text = entry.text
        if self._options.offsets == "utf16":
            return from_utf16(marks, text)
        if "\r\n" in text and not all(_agrees(mark, text) for mark in marks):
            # Line ends were changed after the labelling, and the marks' own texts can prove it.
            ends = [end.start() - i for i, end in enumerate(re.finditer("\r\n", text))]
            moved = _moved(marks, ends, +1)
            if all(mark.surface is not None and _agrees(mark, text) for mark in moved):
                self._notices.add(entry.place, "text", "with offsets that count CR LF as one.")
                return moved
        if self._options.offsets or text.isascii():
            return marks
        fits = _fit(marks, text)
        if not fits and _fit(moved := _from_composed(marks, text), text):
            self._notices.add(
                entry.place,
                "text",
                "with accents stored apart from their letters (NFD), and offsets that fit only if "
                "the two count as one. They are read so; to prevent that, give --offsets chars.",
            )
            return moved
        if (other := from_utf16(marks, text)) != list(marks):
            other_fits = _fit(other, text)
            self._like_utf16 += other_fits
            self._unlike_utf16 += fits and not other_fits
            if other_fits:
                self._first_like_utf16 = self._first_like_utf16 or entry.place
        return marks

    def _trimmed(self, mark: Mark, entry: Entry) -> CharSpan:
        text, (start, end, label, surface, place) = entry.text, mark
        covered = text[start:end]
        if label == UNSURE and 0 <= start < end <= len(text):
            return CharSpan(start, end, label)
        if not 0 <= start < end <= len(text) or not covered.strip():
            fault = f"covers no words or leaves the text, which has {count(len(text), 'character')}"
        elif not _agrees(mark, text):
            fault = f"says {quote(surface)} but covers {quote(covered)}"
        else:
            start += len(covered) - len(covered.lstrip())
            return CharSpan(start, start + len(covered.strip()), label)
        if self._options.offsets == "utf16":
            remedy = "Correct its offsets, or leave out --offsets utf16."
        elif _ASTRAL.search(text):
            remedy = (
                "The text has emoji or the like, so the offsets may be UTF-16 units, as doccano "
                "counts. If so, give --offsets utf16."
            )
        else:
            remedy = (
                "Correct its offsets: they count Unicode characters from 0 (or UTF-16 units with "
                "--offsets utf16), and the end is exclusive."
            )
        raise CorpusError(
            f"{place or entry.place}: the span from {start} to {end} {fault}. {remedy}"
        )

    def _apart(self, spans: list[CharSpan], entry: Entry) -> list[CharSpan]:
        taken, kept = bytearray(len(entry.text)), list[CharSpan]()
        for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
            start, end, _ = span
            # What is taken is at least as long, so it cannot lie strictly inside.
            if not (taken[start] or taken[end - 1]):
                taken[start:end] = b"\1" * (end - start)
                kept.append(span)
            elif self._options.overlaps == "longest":
                self._notices.add(
                    entry.first_place, "span", "dropped for overlapping a longer one."
                )
            else:
                other = next(other for other in kept if other.start < end and start < other.end)
                both = [f"{quote(entry.text[a:b])} ({a} to {b}, {c})" for a, b, c in (other, span)]
                raise CorpusError(
                    f"{entry.first_place}: the spans {' and '.join(both)} overlap, and a token can "
                    "be in one entity only. Keep one of them, or give --overlaps longest."
                )
        return sorted(kept)


def from_utf16(marks: Sequence[Mark], text: str) -> list[Mark]:
    """Marks in characters, from marks that count each character beyond U+FFFF as two."""
    wide = [] if text.isascii() else [m.start() + i for i, m in enumerate(_ASTRAL.finditer(text))]
    return _moved(marks, wide, -1) if wide else list(marks)


def _from_composed(marks: Sequence[Mark], text: str) -> list[Mark]:
    """Marks on a text that was decomposed after it had been labelled."""
    if not unicodedata.is_normalized("NFD", text):
        return list(marks)
    letters = enumerate(unicodedata.normalize("NFC", text))
    accents = [i for i, letter in letters for _ in unicodedata.normalize("NFD", letter)[1:]]
    return _moved(marks, accents, +1)


def _moved(marks: Sequence[Mark], points: list[int], step: int) -> list[Mark]:
    """Move each offset by one step for each point before it."""
    return [
        mark._replace(
            start=mark.start + step * bisect_left(points, mark.start),
            end=mark.end + step * bisect_left(points, mark.end),
        )
        for mark in marks
    ]


def _agrees(mark: Mark, text: str) -> bool:
    if mark.surface is None:
        return True
    words = text[mark.start : mark.end].split()
    # Label Studio writes a line break in a span's text as a backslash and an n.
    return words in (mark.surface.split(), mark.surface.replace("\\n", " ").split())


def _fit(marks: Sequence[Mark], text: str) -> bool:
    return all(_is_whole(mark, text) for mark in marks)


def _is_whole(mark: Mark, text: str) -> bool:
    """Whether a mark starts and ends where words do."""
    start, end = mark.start, mark.end
    if not 0 <= start < end <= len(text) or text[start].isspace() or text[end - 1].isspace():
        return False
    cuts = (text[i - 1 : i + 1] for i in (start, end) if 0 < i < len(text))
    return not any(map(_is_in_a_word, cuts)) and _agrees(mark, text)


def _is_in_a_word(pair: str) -> bool:
    return all(character.isalnum() or unicodedata.combining(character) for character in pair)
