"""What the JSON forms share: the fields of a record, and its lists of spans."""

import re
from collections.abc import Iterator
from typing import Any

from ..entry import UNSURE, Mark
from ..errors import CorpusError, RowError, quote
from ..input import Input

# The names under which the tools write each part of a span.
_START = ("start", "start_offset", "start_position")
_END = ("end", "end_offset", "end_position")
_LABEL = ("label", "labels", "type", "entity_type")
_SURFACE = ("text", "entity_value")


def as_object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        kind = "array" if isinstance(value, list) else "value"
        raise RowError(
            f"this is the JSON {kind} {quote(value)}, where a record such as "
            '{"text": "..."} should be. Correct it, or export the data again.'
        )
    return value


def as_list(value: object, key: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise RowError(f"the field {key!r} is {quote(value)}. It must be a list.")
    return list(value)


def text_under(record: dict[str, Any], key: str) -> str:
    if key not in record:
        raise RowError(
            f"the record has no field {key!r}, only {quote(list(record))}. "
            "Add it, or name the field of the text with --text-key."
        )
    if not isinstance(record[key], str):
        raise RowError(f"the field {key!r} is {quote(record[key])}. It must be a string.")
    return record[key]


def items_under(file: Input, key: str, noun: str) -> Iterator[tuple[str, object]]:
    """Where each record holds a list of documents: these, with their places."""
    for place, record in file.values.read(file.on_error):
        items = record.get(key) if isinstance(record, dict) else None
        if isinstance(items, list):
            yield from ((f"{place}, {noun} {i}", item) for i, item in enumerate(items, 1))
        else:
            file.on_error(CorpusError(f"{place}: there is no list {key!r}. Export it again."))


def holds_spans(value: object) -> bool:
    """Whether a field's value is a list of spans, as opposed to, say, a list of categories."""
    return isinstance(value, list | tuple) and any(
        not item.keys().isdisjoint(_START)
        if isinstance(item, dict)
        else isinstance(item, list | tuple) and len(item) > 1 and _whole_number(item[0]) is not None
        for item in value
    )


def agreed_marks(readings: dict[str, list[Mark]]) -> list[Mark]:
    """The marks of several fields, which must all hold the same."""
    if len({frozenset(mark[:3] for mark in marks) for marks in readings.values()}) > 1:
        raise RowError(
            f"the fields {' and '.join(map(repr, readings))} hold different entities. "
            "Name the right one with --spans-key."
        )
    return next(iter(readings.values()), [])


def read_marks(items: object, key: str, rejected: bool = False) -> list[Mark]:
    """The spans that stand or, on request, those that Prodigy has with the answer "reject"."""
    return [
        mark
        for item in as_list(items, key)
        for mark in _read_span(item)
        if rejected == (isinstance(item, dict) and item.get("answer") == "reject")
    ]


def _read_span(item: object) -> list[Mark]:
    start = end = labels = surface = None
    if isinstance(item, dict):
        start, end, labels, surface = (
            next((item[name] for name in names if name in item), None)
            for names in (_START, _END, _LABEL, _SURFACE)
        )
        labels = [] if item.get("answer") == "ignore" else labels
    elif isinstance(item, list | tuple) and len(item) == 3:
        start, end, labels = item
    start, end = _whole_number(start), _whole_number(end)
    labels = labels if isinstance(labels, list) else [labels]
    if start is None or end is None or not all(isinstance(x, str) and x.strip() for x in labels):
        raise RowError(
            f"{quote(item, 100)} is not a span. Write it as "
            '{"start": 0, "end": 4, "label": "PER"} or as [0, 4, "PER"].'
        )
    surface = surface if isinstance(surface, str) else None
    # Label Studio exports a region that was never given a label, too.
    return [Mark(start, end, str(label).strip(), surface) for label in labels or [UNSURE]]


def _whole_number(value: object) -> int | None:
    """An offset, also where a data frame or a spreadsheet has made it 4.0 or "4"."""
    match = re.fullmatch(r"(-?[0-9]{1,15})(\.0)?", str(value))
    return int(match[1]) if match else None
