"""Records of JSON or Parquet that hold one document each. Their forms are the rows of a table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..docs import TokenSpan
from ..entry import Entry, Mark, Tokens
from ..errors import RowError, count, quote
from ..input import Input
from ..tagging import Tagging
from ..tags import looks_like_tag
from .json_fields import (
    agreed_marks,
    as_list,
    as_object,
    holds_spans,
    items_under,
    read_marks,
    text_under,
)

Record = dict[str, Any]


class Form(NamedTuple):
    text: tuple[str, ...]  # the fields that may hold the text, or its tokens
    entities: tuple[str, ...]
    unit: str = "characters"  # what the spans count; or "tags", with one for each token
    spaces: str | None = None  # the field that tells which tokens are followed by a space
    can_say_empty: bool = True  # False if a text that nobody opened has an empty list too


FORMS = {
    "Prodigy, Doc.to_json and annotate": Form(("text",), ("spans", "ents")),
    "doccano": Form(("text", "data"), ("entities", "label", "labels"), can_say_empty=False),
    "Presidio": Form(("full_text",), ("spans",)),
    "AI4Privacy": Form(("source_text",), ("privacy_mask",)),
    "GLiNER": Form(("tokenized_text",), ("ner",), "tokens"),
    "Kaggle": Form(("tokens",), ("labels",), "tags", spaces="trailing_whitespace"),
    "Hugging Face": Form(("tokens", "words"), ("ner_tags", "ner", "tags", "labels"), "tags"),
}
_OF_TEXTS = [form for form in FORMS.values() if form.unit == "characters"]
_TEXT_KEYS = [key for form in _OF_TEXTS for key in form.text]
SPANS_KEYS = list(dict.fromkeys(key for form in _OF_TEXTS for key in form.entities))
_AMBIGUOUS_KEYS = {key for form in _OF_TEXTS if not form.can_say_empty for key in form.entities}


def is_mine(file: Input) -> bool:
    return file.holds_values


def read(file: Input) -> Iterator[Entry]:
    for form in FORMS.values():
        if form not in _OF_TEXTS and (keys := _token_fields(file, form)):
            yield from _read_tokens(file, form, *keys)
            return
    reader = _TextReader(file)
    if any({"classes", "annotations"} <= r.keys() and "text" not in r for r in file.objects):
        texts = items_under(file, "annotations", "text")  # NER Annotator's
        yield from file.each(texts, lambda place, pair: reader.pair(place, pair, False))
    elif not file.objects and any(map(_is_pair, file.values.sample)):
        yield from file.each_value(lambda place, pair: reader.pair(place, pair, True))
    else:
        yield from file.each_value(reader.record)
    file.reading = f"{file.values.describe()}, text in {reader.text_key!r}"
    if file.gold:
        file.reading += f", entities in {' and '.join(map(repr, reader.used_keys)) or 'no field'}"


class _TextReader:
    """Reads records with a text and character offsets, in any mixture of those forms."""

    def __init__(self, file: Input) -> None:
        self._file, self.text_key = file, "text"
        self.used_keys: dict[str, None] = {}  # those that have held spans

    def pair(self, place: str, pair: object, can_say_empty: bool) -> Entry | None:
        if pair is None:
            self._file.notices.add(place, "skipped text", "left out.")
            return None
        if not isinstance(pair, list) or not _is_pair(pair):
            raise RowError(
                f"{quote(pair)} is not a pair such as "
                '["Ana rows", {"entities": [[0, 3, "PER"]]}]. Correct it.'
            )
        marks = self._marks(place, pair[1], self._spans_keys(pair[1])) if self._file.gold else None
        return Entry(place, pair[0], marks, can_say_empty=can_say_empty)

    def record(self, place: str, value: object) -> Entry | None:
        record, file = as_object(value), self._file
        usual = (key for key in _TEXT_KEYS if isinstance(record.get(key), str))
        self.text_key = file.options.text_key or next(usual, "text")
        entry, keys = Entry(place, text_under(record, self.text_key)), self._spans_keys(record)
        if not file.gold:
            # Old entities beside the new would leave it open which to train on.
            old = [key for key in keys if holds_spans(record[key]) or key == "spans"]
            for key in filter(record.get, old):
                file.notices.add(place, "record", f"with new entities in place of {key!r}.")
            entry.fields = {key: value for key, value in record.items() if key not in old}
            entry.has_own_fields = True
            return entry
        answer, is_binary = record.get("answer"), record.get("_is_binary") is True
        if is_binary or "_input_hash" in record:
            entry.key = "Prodigy", str(record.get("_input_hash"))
        elif answer is None and keys and _AMBIGUOUS_KEYS.issuperset(keys):
            entry.can_say_empty = False
            entry.key = ("doccano", str(record["id"])) if "id" in record else None
        if answer == "ignore" or (answer == "reject" and not is_binary):
            file.notices.add(place, "record", "left out for the answer reject or ignore.")
            entry.rejected = []
            return entry if is_binary else None
        entry.marks = self._marks(place, record, keys)
        if is_binary and answer == "reject":
            # A no to several spans at once does not say which of them is wrong.
            spans = entry.marks or []
            entry.marks, entry.rejected = [], spans if len(spans) == 1 else []
        elif is_binary:
            entry.rejected = [mark for k in keys for mark in read_marks(record[k], k, True)]
        return entry

    def _spans_keys(self, record: Record) -> list[str]:
        """The fields that say what the record's entities are."""
        if chosen := self._file.options.spans_key:
            return [chosen] if record.get(chosen) is not None else []
        empty = [key for key in SPANS_KEYS if record.get(key) == []]
        if filled := [key for key in SPANS_KEYS if holds_spans(record.get(key))]:
            # An empty list counts too once its field has held spans: someone deleted them.
            return filled + [key for key in empty if key in self.used_keys]
        # Whatever "spans" holds was meant as spans, and must be reported.
        return ["spans"] if record.get("spans") and self._file.gold else empty

    def _marks(self, place: str, record: Record, keys: list[str]) -> list[Mark] | None:
        if not keys and record.get("answer") != "accept":
            _note_unannotated(self._file, place)
            return None
        self.used_keys.update(dict.fromkeys(filter(record.get, keys)))
        return agreed_marks({key: read_marks(record[key], key) for key in keys})


def _token_fields(file: Input, form: Form) -> tuple[str, str] | None:
    """The fields of the tokens and of the entities on them, if the records are of this form."""
    records, options = file.objects, file.options
    keys = [options.text_key] if options.text_key else form.text
    key = next((key for key in keys if any(_is_words(r.get(key)) for r in records)), None)
    if key is None or (form.spaces and not any(form.spaces in record for record in records)):
        return None
    candidates = [options.spans_key] if options.spans_key else form.entities
    cells = {name: [c for record in records for c in _cells(record, name)] for name in candidates}
    filled = [name for name in candidates if cells[name]]
    # `tags` may be parts of speech.
    likely = [n for n in filled if any(looks_like_tag(c) or c[:1].isdigit() for c in cells[n])]
    entities = (likely or filled or candidates)[0]
    has_spans = any(holds_spans(record.get(entities)) for record in records)
    if filled and has_spans != (form.unit == "tokens"):
        return None
    if any(isinstance(r.get(k), str) for r in records for k in _TEXT_KEYS if not options.text_key):
        # With a text as well, the tokens are needed only if the entities are on them.
        others = [options.spans_key] if options.spans_key else SPANS_KEYS
        has_offsets = any(holds_spans(record.get(name)) for record in records for name in others)
        fits = (len(_cells(r, entities)) == len(r[key]) for r in records if _is_words(r.get(key)))
        if not file.gold or has_offsets or not (has_spans or any(fits)):
            return None
    return key, entities


def _read_tokens(file: Input, form: Form, key: str, entities: str) -> Iterator[Entry]:
    is_tagged = file.gold and form.unit == "tags"
    records = file.values.read(lambda _: None, last_pass=False) if is_tagged else ()
    cells = (cell for _, record in records for cell in _cells(record, entities))
    tagging = Tagging.of_cells(file, cells, file.values.class_names.get(entities, ()))

    def read_record(place: str, value: object) -> Entry:
        record = as_object(value)
        words = as_list(record.get(key), key)
        if words and not _is_words(words):
            raise RowError(f"the tokens {quote(words)} are not all strings. Put them in quotes.")
        spaces = as_list(record.get(form.spaces), form.spaces) if form.spaces else None
        if not file.gold or record.get(entities) is None:
            if file.gold:
                _note_unannotated(file, place)
            entry = tagging.sentence(place, words, None, spaces)
            entry.fields = {k: v for k, v in record.items() if k not in (key, entities)}
            return entry
        items = as_list(record[entities], entities)
        if is_tagged:
            return tagging.sentence(place, words, _cells(record, entities), spaces)
        if "" in words:
            raise RowError("one of its tokens is empty. Delete it, and move the spans after it.")
        tokens = Tokens.of_words(words, [0])
        spans = [_token_span(mark, len(words)) for mark in read_marks(items, entities)]
        return Entry(place, tokens.text, tokens.marks(spans), tokens)

    yield from file.each_value(read_record)
    tagging.finish()
    file.reading = f"{file.values.describe()}, tokens in {key!r}"
    if file.gold:
        scheme = tagging.describe() if is_tagged else "as first and last tokens"
        file.reading += f", {'tags' if is_tagged else 'entities'} in {entities!r}, {scheme}"


def _token_span(mark: Mark, tokens: int) -> TokenSpan:
    if not 0 <= mark.start <= mark.end < tokens:
        raise RowError(
            f"the span from {mark.start} to {mark.end} does not fit its {count(tokens, 'token')}. "
            "Give the numbers of its first and last tokens, counted from 0."
        )
    return TokenSpan(mark.start, mark.end + 1, mark.label)


def _note_unannotated(file: Input, place: str) -> None:
    file.notices.add(
        place,
        "record",
        "with no field of entities, read as unannotated. Name the field with --spans-key, "
        'or write "spans": [] for a text that has no entities.',
    )


def _is_pair(value: object) -> bool:
    return isinstance(value, list) and list(map(type, value)) == [str, dict]


def _is_words(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, str) for v in value)


def _cells(record: Any, key: str) -> list[str]:
    tags = record.get(key) if isinstance(record, dict) else None
    return ["-" if tag is None else str(tag) for tag in tags] if isinstance(tags, list) else []
