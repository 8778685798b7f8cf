"""Label Studio's JSON-MIN: flat records, with the spans under a name that the project chose."""

from collections.abc import Iterator
from typing import Any

from ..entry import Entry
from ..input import Input
from ._json import agreed_marks, as_object, holds_spans, note_unannotated, text_under
from .json_spans import SPANS_KEYS


def is_mine(file: Input) -> bool:
    def is_flat_task(record: dict[str, Any]) -> bool:
        keys = _spans_keys(record)
        return "annotation_id" in record or any(key not in SPANS_KEYS for key in keys)

    # Once `annotate` has rewritten such records, they hold spans of its own kind.
    is_ours = any("spans" in r and "spans" not in _spans_keys(r) for r in file.objects)
    return not is_ours and any(map(is_flat_task, file.objects))


def read(file: Input) -> Iterator[Entry]:
    text_key = file.options.text_key or _text_key(file.objects)
    chosen, previous_id = file.options.spans_key, None

    def entry(place: str, value: object) -> Entry:
        nonlocal previous_id
        record = as_object(value)
        text = text_under(record, text_key)
        keys = [key for key in record if key == chosen] if chosen else _spans_keys(record)
        keys = keys or [key for key in record if holds_spans(record[key]) and not chosen]
        if not file.gold:
            fields = {key: value for key, value in record.items() if key not in keys}
            return Entry(place, text, fields=fields, has_own_fields=True)
        if previous_id is not None and record.get("id") == previous_id:
            file.notices.add(place, "record", "with a further annotation of a task, kept as well.")
        previous_id = record.get("id")
        if keys or record.get("annotation_id") not in (None, ""):
            return Entry(place, text, agreed_marks(record, keys) if keys else [])
        note_unannotated(file, place)
        return Entry(place, text)

    yield from file.each_value(entry)
    file.reading = f"{file.values.describe()}, Label Studio's JSON-MIN, text in {text_key!r}"


def _spans_keys(record: dict[str, Any]) -> list[str]:
    return [
        key
        for key, value in record.items()
        if isinstance(value, list)
        and any(isinstance(item, dict) and {"start", "labels"} <= item.keys() for item in value)
    ]


def _text_key(records: list[dict[str, Any]]) -> str:
    """`text`, or else the one field that holds a span's own text."""
    if not any("text" in record for record in records):
        for record in records:
            for key in _spans_keys(record):
                span = record[key][0]
                if isinstance(span, dict) and isinstance(surface := span.get("text"), str):
                    found = [k for k, v in record.items() if isinstance(v, str) and surface in v]
                    if len(found) == 1:
                        return found[0]
    return "text"
