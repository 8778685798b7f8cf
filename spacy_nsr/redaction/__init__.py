"""A Doc and its record's other fields, with the cover or the entities replaced by `[LABEL]`."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from spacy.tokens import Doc, Span

from ..pipeline.cover import COVER_KEY

_Stretch = tuple[int, int, str]  # start, end and label
_WORD = re.compile(r"[^\W_]+")
_LONG_WORD = 4  # letters; a shorter one is too often part of another word


def redact(doc: Doc, fields: Mapping[str, Any]) -> tuple[Doc, dict[str, Any]]:
    """A new Doc whose entities are the placeholders, and the fields without the hidden words."""
    text, starts = doc.text, doc.to_array("IDX").tolist()
    hidden = [(span.start_char, span.end_char, label) for span, label in _to_hide(doc)]
    phrases = {text[start:end].strip(): label for start, end, label in hidden}
    words = {_fold(w): label for name, label in phrases.items() for w in _WORD.findall(_nfc(name))}
    # By characters, since a later component may have merged tokens that the cover still counts.
    tokens = [
        (bisect_right(starts, start) - 1, bisect_left(starts, end), label)
        for start, end, label in (*hidden, *_repeats(text, phrases))
    ]
    return _with_placeholders(doc, _merge(tokens)), _scrub(dict(fields), words)


def _to_hide(doc: Doc) -> list[tuple[Span, str]]:
    if COVER_KEY not in doc.spans:
        return [(entity, entity.label_) for entity in doc.ents]
    cover = doc.spans[COVER_KEY]
    labels = cover.attrs.get("labels", {})
    entities = [(entity, labels[entity.label_]) for entity in doc.ents if entity.label_ in labels]
    return [(span, span.label_) for span in cover] + entities


def _repeats(text: str, phrases: Mapping[str, str]) -> Iterator[_Stretch]:
    """Where the text spells a hidden phrase, as it is or in capitals."""
    for phrase, label in phrases.items():
        for spelling in {phrase, phrase.upper()} if _WORD.search(phrase) else ():
            for start, end in _occurrences(spelling, text, anywhere=False):
                yield start, end, label


def _occurrences(wanted: str, text: str, anywhere: bool) -> Iterator[tuple[int, int]]:
    if len(wanted) == 1 and wanted.isascii():  # A lone "a" or "1" gives nothing away.
        return
    start = -1
    while (start := text.find(wanted, start + 1)) >= 0:
        end = start + len(wanted)
        before, after = text[max(start - 1, 0) : start], text[end : end + 1]
        if anywhere or not (_in_one_word(before, wanted[0]) or _in_one_word(wanted[-1], after)):
            yield start, end


def _in_one_word(a: str, b: str) -> bool:
    """Scripts without case often have no spaces either, so their letters never count."""
    return (a.isdigit() and b.isdigit()) or (a.lower() != a.upper() and b.lower() != b.upper())


def _merge(stretches: Iterable[_Stretch]) -> list[_Stretch]:
    """Stretches that overlap become one, with the label of the earliest and longest."""
    merged: list[_Stretch] = []
    for start, end, label in sorted(stretches, key=lambda stretch: (stretch[0], -stretch[1])):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end), merged[-1][2]
        else:
            merged.append((start, end, label))
    return merged


def _with_placeholders(doc: Doc, hidden: list[_Stretch]) -> Doc:
    """Made from words alone, so that no lemma, span group or extension comes along."""
    words, spaces, places = [], [], []
    starts: list[Any] = []
    position = 0
    for start, end, label in [*hidden, (len(doc), len(doc), "")]:
        for token in doc[position:start]:
            words.append(token.text)
            spaces.append(bool(token.whitespace_))
            starts.append(token.is_sent_start)
        if start < end:
            places.append((len(words), label))
            words.append(f"[{label}]")
            spaces.append(bool(doc[end - 1].whitespace_))
            starts.append(doc[start].is_sent_start)
        position = end
    redacted = Doc(doc.vocab, words=words, spaces=spaces, sent_starts=starts)
    redacted.set_ents([Span(redacted, i, i + 1, label) for i, label in places])
    return redacted


def _scrub(value: Any, words: Mapping[str, str]) -> Any:
    if isinstance(value, Mapping):
        scrubbed: dict[Any, Any] = {}
        for key, item in value.items():
            key = _scrub(key, words)
            while key in scrubbed:  # Two names have become the same placeholder.
                key = f"{key}'"
            scrubbed[key] = _scrub(item, words)
        return scrubbed
    if hasattr(value, "tolist"):
        return _scrub(value.tolist(), words)
    if isinstance(value, list | tuple):
        return [_scrub(item, words) for item in value]
    if value is None or isinstance(value, bool | bytes):  # Bytes cannot be searched for words.
        return value if isinstance(value, bool) else None
    text = _nfc(str(value))
    folded = _fold(text)
    found = _merge(
        (start, end, label)
        for word, label in words.items()
        for start, end in _occurrences(word, folded, len(word) >= _LONG_WORD and word.isalpha())
    )
    for start, end, label in reversed(found):
        text = f"{text[:start]}[{label}]{text[end:]}"
    return text if found else value


def _nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _fold(text: str) -> str:
    """Lower case, at the same length."""
    return text.replace("İ", "i").lower().replace("ς", "\u03c3")
