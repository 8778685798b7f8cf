"""Hugging Face datasets, as JSON or Parquet: a list of tokens and a list of tags in each record."""

from collections.abc import Iterator
from typing import Any

from ..entry import Entry
from ..errors import RowError, quote
from ..input import Input
from ..tagging import Tagging
from ..tags import looks_like_tag
from ._json import as_list, as_object, holds_spans, note_unannotated
from .json_spans import SPANS_KEYS

_TOKENS_KEYS = ("tokens", "words")
_TAGS_KEYS = ("ner_tags", "ner", "tags", "labels")


def is_mine(file: Input) -> bool:
    records, options = file.objects, file.options
    if _tokens_key(file) is None:
        return False
    if not any(isinstance(record.get(options.text_key or "text"), str) for record in records):
        return True
    # With a text as well, the tokens are needed only if the entities are on them.
    keys = [options.spans_key] if options.spans_key else SPANS_KEYS
    has_spans = any(holds_spans(record.get(key)) for record in records for key in keys)
    key, tokens_key = _tags_key(file), _tokens_key(file)
    fits = (
        isinstance(record.get(key), list) and len(record[key]) == len(record[tokens_key])
        for record in records
        if key and tokens_key and _is_words(record.get(tokens_key))
    )
    return file.gold and not has_spans and any(fits)


def read(file: Input) -> Iterator[Entry]:
    tokens_key, tags_key = str(_tokens_key(file)), _tags_key(file) or _TAGS_KEYS[0]
    records = file.values.read(lambda _: None, last_pass=False) if file.gold else ()
    cells = (cell for _, record in records for cell in _cells(record, tags_key))
    tagging = Tagging.of_cells(file, cells, file.values.class_names.get(tags_key, ()))

    def entry(place: str, value: object) -> Entry:
        record = as_object(value)
        words = as_list(record.get(tokens_key), tokens_key)
        if words and not _is_words(words):
            raise RowError(f"the tokens {quote(words)} are not all strings. Put them in quotes.")
        if not file.gold:
            result = tagging.sentence(place, words, None)
            result.fields = {k: v for k, v in record.items() if k not in (tokens_key, tags_key)}
            return result
        if record.get(tags_key) is None:
            note_unannotated(file, place)
            return tagging.sentence(place, words, None)
        as_list(record[tags_key], tags_key)
        return tagging.sentence(place, words, _cells(record, tags_key))

    yield from file.each_value(entry)
    tagging.finish()
    file.reading = f"{file.values.describe()}, tokens in {tokens_key!r}"
    file.reading += f", tags in {tags_key!r}, {tagging.describe()}" if file.gold else ""


def _tokens_key(file: Input) -> str | None:
    keys = [file.options.text_key] if file.options.text_key else _TOKENS_KEYS
    return next((key for key in keys if any(_is_words(r.get(key)) for r in file.objects)), None)


def _tags_key(file: Input) -> str | None:
    if file.options.spans_key:
        return file.options.spans_key
    keys = [key for key in _TAGS_KEYS if any(_cells(record, key) for record in file.objects)]

    def may_be_entities(key: str) -> bool:  # `tags` may be parts of speech.
        cells = (cell for record in file.objects for cell in _cells(record, key))
        return any(looks_like_tag(cell) or cell[:1].isdigit() for cell in cells)

    return next(filter(may_be_entities, keys), keys[0] if keys else None)


def _is_words(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, str) for v in value)


def _cells(record: Any, key: str) -> list[str]:
    tags = record.get(key) if isinstance(record, dict) else None
    return ["-" if tag is None else str(tag) for tag in tags] if isinstance(tags, list) else []
