"""Records with a text and character spans: ours, doccano's, Prodigy's and `Doc.to_json`'s."""

from collections.abc import Iterator
from typing import Any

from ..entry import Entry, Mark
from ..errors import notice
from ..input import Input
from ._binary_answers import merge_answers
from ._json import agreed_marks, as_object, holds_spans, note_unannotated, text_under

SPANS_KEYS = ("spans", "ents", "entities", "label", "labels")
_DOCCANO_KEYS = ("entities", "label", "labels")


def is_mine(file: Input) -> bool:
    return file.holds_values


def read(file: Input) -> Iterator[Entry]:
    reader = _Reader(file)
    if file.gold:
        yield from merge_answers(file, file.each_value(reader.gold_entry))
    else:
        yield from file.each_value(reader.text_entry)
    file.reading = file.values.describe()
    if file.gold:
        keys = " and ".join(map(repr, reader.spans_keys)) or "no field"
        file.reading += f", text in {reader.text_key!r}, entities in {keys}"


class _Reader:
    def __init__(self, file: Input) -> None:
        self._file, self.text_key = file, "text"
        self.spans_keys: dict[str, None] = {}  # those that have held spans

    def text_entry(self, place: str, value: object) -> Entry:
        record = as_object(value)
        text = self._text(record)
        # Old entities beside the new would leave it open which to train on.
        old = {key for key in SPANS_KEYS if holds_spans(record.get(key))}
        old |= {key for key in record if key == self._file.options.spans_key}
        old |= {"spans"} if record.get("spans") else set()
        for key in sorted(old - self.spans_keys.keys()):
            notice(f"{place}: the output has new entities in place of {key!r}.")
            self.spans_keys[key] = None
        fields = {key: value for key, value in record.items() if key not in old}
        return Entry(place, text, fields=fields, has_own_fields=True)

    def gold_entry(self, place: str, value: object) -> Entry | None:
        record = as_object(value)
        text, is_binary = self._text(record), record.get("_is_binary") is True
        if record.get("answer") in ("reject", "ignore"):
            self._file.notices.add(place, "record", 'left out for the "answer" reject or ignore.')
            return Entry(place, text, is_complete=False, fields=record) if is_binary else None
        marks = self._marks(place, record)
        if marks is None:
            note_unannotated(self._file, place)
        return Entry(place, text, marks, is_complete=not is_binary, fields=record)

    def _text(self, record: dict[str, Any]) -> str:
        is_old_doccano = "text" not in record and isinstance(record.get("data"), str)
        self.text_key = self._file.options.text_key or ("data" if is_old_doccano else "text")
        return text_under(record, self.text_key)

    def _marks(self, place: str, record: dict[str, Any]) -> list[Mark] | None:
        """The record's entities, or `None` if it was never annotated."""
        if chosen := self._file.options.spans_key:
            keys = [chosen] if record.get(chosen) is not None else []
            empty = [key for key in keys if record[key] == []]
        else:
            empty = [key for key in SPANS_KEYS if record.get(key) == []]
            # An empty list counts too once its field has held spans: someone deleted them.
            keys = [
                key
                for key in SPANS_KEYS
                if holds_spans(record.get(key)) or (key in empty and key in self.spans_keys)
            ]
            if record.get("spans") and not keys:
                keys = ["spans"]  # Whatever it holds was meant as spans, and must be reported.
        if not (keys or empty or record.get("answer") == "accept"):
            return None
        marks = agreed_marks(record, keys) if keys else []
        self.spans_keys.update(dict.fromkeys(keys))
        if not marks and empty and set(empty) <= set(_DOCCANO_KEYS) and "answer" not in record:
            self._file.notices.add(
                place,
                "record",
                "with an empty list, read as having no entities. doccano writes the same for a "
                'text that nobody opened, unless you tick "Export only approved documents".',
            )
        return marks
