"""JSON Lines with a text and character spans: ours, doccano's, Prodigy's and `Doc.to_json`'s."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from .docs import CharSpan, TokenSpan, remember_lost_span, remember_place, set_gold_entities
from .errors import CorpusError, count, notice, quote, refuse
from .options import ReadOptions
from .source import Source
from .tags import RowError, Tally

SPANS_KEYS = ("spans", "ents", "entities", "label", "labels")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_json_records(
    source: Source, text_key: str, on_error: Callable[[CorpusError], None] = refuse
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object, which has a string under `text_key`."""
    for number, line in source.lines(last_pass=True):
        if line := line.lstrip("\ufeff").rstrip("\x1a").strip():
            try:
                record = _parse(line, text_key)
            except RowError as error:
                on_error(CorpusError(f"{source.name}:{number}: {error}"))
            else:
                yield number, record


def _parse(line: str, text_key: str) -> dict[str, Any]:
    try:
        record = [] if line == "[" else json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply, or a number is too long"
        if isinstance(error, json.JSONDecodeError):
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise RowError(
            f"the line is not valid JSON ({cause}). JSON Lines has one whole object on each line."
        ) from None
    if not isinstance(record, dict):
        kind = "array" if isinstance(record, list) else "value"
        raise RowError(
            f"the line holds a JSON {kind}, where JSON Lines has one object such as "
            '{"text": "..."} on each line. Export the data as JSON Lines or as CoNLL.'
        )
    if text_key not in record:
        raise RowError(
            f"the record has no field {text_key!r}, only {quote(list(record))}. "
            "Add it, or name the field of the text with --text-key."
        )
    text = record[text_key]
    if not isinstance(text, str):
        raise RowError(f"the field {text_key!r} is {quote(text)}. It must be a string.")
    if half := _SURROGATE.search(text):
        raise RowError(
            f"the text holds half of a UTF-16 pair, {half[0]!r}, at offset {half.start()}. "
            "Remove it or complete it."
        )
    return record


def holds_spans(value: object) -> bool:
    """Whether a field's value is a list of spans, as opposed to, say, a list of categories."""
    return isinstance(value, list) and any(
        not {"start", "start_offset"}.isdisjoint(item)
        if isinstance(item, dict)
        else isinstance(item, list) and len(item) > 1 and _whole_number(item[0]) is not None
        for item in value
    )


class JsonFile:
    """The gold Docs of a JSON Lines file. Once they have been read, `describe` says how."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self._text_key = options.text_key or "text"
        self._keys_used: dict[str, None] = {}
        self._misaligned, self._unannotated, self._declined = Tally(), Tally(), Tally()
        self._misaligned_example = ""

    def docs(self, nlp: Language) -> Iterator[Doc]:
        for number, record in read_json_records(self.source, self._text_key):
            if record.get("answer") in ("reject", "ignore"):
                self._declined.add(number)
                continue
            place = f"{self.source.name}:{number}"
            try:
                spans = self._spans(record)
            except RowError as error:
                raise CorpusError(f"{place}: {error}") from None
            doc = nlp.tokenizer(record[self._text_key])
            if spans is None:
                self._unannotated.add(number)
            else:
                self._annotate(doc, record[self._text_key], spans, number)
            remember_place(doc, place)
            yield doc
        self._give_notices()

    def describe(self) -> str:
        keys = " and ".join(map(repr, self._keys_used)) or "no field"
        return f"{self.source.encoding}, JSON Lines, text in {self._text_key!r}, entities in {keys}"

    def _spans(self, record: dict[str, Any]) -> list[CharSpan] | None:
        """The record's entities in order, or `None` if it was never annotated."""
        text = record[self._text_key]
        if chosen := self.options.spans_key:
            keys = [chosen] if record.get(chosen) is not None else []
        else:
            # An empty list counts too once its field has held spans: someone deleted them.
            keys = [key for key in SPANS_KEYS if isinstance(record.get(key), list)]
            used = [key for key in keys if holds_spans(record[key]) or key in self._keys_used]
            keys = [key for key in used if record[key] == [] or holds_spans(record[key])]
            if record.get("spans") and not keys:
                keys = ["spans"]  # Whatever it holds was meant as spans, and must be reported.
        if not keys:
            is_empty = not chosen and any(record.get(key) == [] for key in SPANS_KEYS)
            return [] if is_empty or record.get("answer") == "accept" else None
        readings = [_read_spans(record[key], key, text) for key in keys]
        if any(reading != readings[0] for reading in readings):
            raise RowError(
                f"the fields {' and '.join(map(repr, keys))} hold different entities. "
                "Name the right one with --spans-key."
            )
        self._keys_used.update(dict.fromkeys(keys))
        return readings[0]

    def _annotate(self, doc: Doc, text: str, spans: list[CharSpan], number: int) -> None:
        if doc.text != text:
            raise CorpusError(
                f"{self.source.name}:{number}: the pipeline's tokenizer changes the text, so the "
                "offsets do not fit its tokens. Use a tokenizer that keeps the text."
            )
        starts = [token.idx for token in doc]
        ends = [token.idx + len(token) for token in doc]
        entities, unknown = [], list[int]()
        for start, end, label in spans:
            first, last = bisect_right(ends, start), bisect_left(starts, end) - 1
            if starts[first] == start and ends[last] == end:
                entities.append(TokenSpan(first, last + 1, label))
                continue
            unknown += range(first, last + 1)
            remember_lost_span(doc, CharSpan(start, end, label))
            self._misaligned.add(number)
            if not self._misaligned_example:
                tokens = [token.text for token in doc[first : last + 1]]
                self._misaligned_example = f"{quote(text[start:end])} in {quote(tokens)}"
        set_gold_entities(doc, entities, unknown)

    def _give_notices(self) -> None:
        for tally, noun, fate in (
            (
                self._misaligned,
                "entity",
                f"lost to tokenisation, the first being {self._misaligned_example}. The tokens "
                "count as unknown; correct the offsets or the tokenizer to keep such entities.",
            ),
            (
                self._unannotated,
                "record",
                "with no field of entities, read as unannotated. Name the field with --spans-key, "
                'or write "spans": [] for a text that has no entities.',
            ),
            (self._declined, "record", 'left out for the "answer" reject or ignore.'),
        ):
            if tally.total:
                notice(f"{self.source.name}:{tally.first_line}: {count(tally.total, noun)} {fate}")


def _read_spans(items: object, key: str, text: str) -> list[CharSpan]:
    if not isinstance(items, list):
        raise RowError(f"the field {key!r} is {quote(items)}. It must be a list of spans.")
    spans = sorted({_read_span(item, text) for item in items})
    for first, second in pairwise(spans):
        if second.start < first.end:
            raise RowError(
                f"the spans {quote(tuple(first))} and {quote(tuple(second))} overlap, and a token "
                "can be in one entity only. Keep one of them."
            )
    return spans


def _read_span(item: object, text: str) -> CharSpan:
    start = end = label = surface = None
    if isinstance(item, dict):
        start, end = (item.get(key, item.get(f"{key}_offset")) for key in ("start", "end"))
        label = next((item[key] for key in ("label", "labels", "type") if key in item), None)
        label = label[0] if isinstance(label, list) and len(label) == 1 else label
        surface = item.get("text")
    elif isinstance(item, list) and len(item) == 3:
        start, end, label = item
    start, end = _whole_number(start), _whole_number(end)
    named = isinstance(label, str) and label.strip() and not _SURROGATE.search(label)
    if start is None or end is None or not named:
        raise RowError(
            f"{quote(item, 100)} is not a span. Write it as "
            '{"start": 0, "end": 4, "label": "PER"} or as [0, 4, "PER"].'
        )
    covered = text[start:end]
    if not 0 <= start < end <= len(text) or not covered.strip():
        raise RowError(
            f"the span from {start} to {end} covers no words or leaves the text, which has "
            f"{count(len(text), 'character')}. Correct its offsets."
        )
    if isinstance(surface, str) and surface.split() != covered.split():
        raise RowError(
            f"the span from {start} to {end} says {quote(surface)} but covers {quote(covered)}. "
            "Correct its offsets: they count Unicode characters from 0, and the end is exclusive."
        )
    start += len(covered) - len(covered.lstrip())
    return CharSpan(start, start + len(covered.strip()), str(label).strip())


def _whole_number(value: object) -> int | None:
    """An offset, also where a data frame or a spreadsheet has made it 4.0 or "4"."""
    match = re.fullmatch(r"(-?[0-9]{1,15})(\.0)?", str(value))
    return int(match[1]) if match else None
