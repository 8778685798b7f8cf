"""Batches of records to finished output."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus import CorpusError
from ..corpus.records import Record
from ..corpus.writers import to_columns, to_docbin, to_json_line
from ..evaluation.labels import split_labels
from ..loading import import_code, load_pipeline
from ..pipeline import entity_keys
from ..pipeline.cover import COVER_KEY
from ..pipeline.entities import clear_confidences
from ..pipeline.span_groups import with_confidences
from ..redaction import Finder
from ..redaction.keys import FIELD, Entry, digest, new_id
from ..redaction.placeholders import replaced, with_placeholders
from ..redaction.pseudonyms import Numbering, entities_of
from ..redaction.stretches import Stretch
from ..redaction.withholding import WITHHELD, muted

_BATCH_CHARACTERS = 200_000
# The tokenizer is quick only on words that it may keep, and the common ones come early.
_KEPT_WORDS = 100_000
_PLAIN_RECORD = Record("", "Hi", 2, {})

Batch = list[Record]


class Output(NamedTuple):
    data: bytes
    n_entities: int
    key: bytes = b""  # its line of a redaction's key


Results = list[Output | CorpusError]  # for each record


@dataclass
class Annotator:
    """Turns records into output. It travels without its pipeline, and loads that once."""

    model: str
    output_format: str
    text_key: str = "text"
    max_length: int | None = None
    gpu_id: int = -1
    code: Path | None = None
    redacts: bool = False
    labels: Sequence[str] = ()  # the values of --labels
    adds_aliases: bool = False
    has_key: bool = False
    _last_good: Record = _PLAIN_RECORD

    @cached_property
    def nlp(self) -> Language:
        import_code(self.code)
        nlp = load_pipeline(self.model, self.gpu_id)
        nlp.max_length = self.max_length or nlp.max_length
        if self.adds_aliases and not nlp.has_pipe("nsr_aliases"):
            nlp.add_pipe("nsr_aliases")
        return nlp

    @cached_property
    def finder(self) -> Finder | None:
        labels = split_labels(self.labels, chain(*self.nlp.pipe_labels.values()))
        return Finder(self.nlp, labels, hides_pseudonyms=self.has_key) if self.redacts else None

    @cached_property
    def _keys(self) -> list[str | None]:
        """Where the entities are: None for `doc.ents`, and else in `doc.spans`."""
        return [None] if self.redacts else entity_keys(self.nlp)

    @cached_property
    def _max_words(self) -> int:
        return len(self.nlp.vocab) + _KEPT_WORDS

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __call__(self, batch: Batch) -> Results:
        """Raises a `ValueError` if the fault is the pipeline's, and not a record's."""
        outcome = self._try(batch)
        if not isinstance(outcome, Exception):
            self._last_good = next((record for record in batch if record.length), self._last_good)
            return outcome
        if len(batch) > 1:
            return [result for record in batch for result in self([record])]
        place = batch[0].place
        cause = outcome if isinstance(outcome, ValueError) else f"cannot annotate: {outcome!r}"
        is_too_long = batch[0].length > self.nlp.max_length
        if self.redacts and not is_too_long:
            cause = f"cannot annotate: {type(outcome).__name__}. {WITHHELD}"
        if not is_too_long and isinstance(self._try([self._last_good]), Exception):
            raise ValueError(
                f"{place}: the pipeline fails here and on good text too, so no record is to "
                f"blame: {cause}"
            ) from (None if self.redacts else outcome)
        return [CorpusError(f"{place}: {cause}")]

    def _try(self, batch: Batch) -> Results | Exception:
        nlp, finder = self.nlp, self.finder
        with nlp.memory_zone() if len(nlp.vocab) > self._max_words else nullcontext():
            try:
                with muted() if finder else nullcontext():
                    inputs = [self._input(record) for record in batch]
                    if finder:
                        pairs = zip(batch, finder.find(inputs), strict=True)
                        return [self._redact(record, *found) for record, found in pairs]
                outputs = nlp.pipe(inputs, batch_size=len(inputs))
                return [self._render(*each) for each in zip(batch, inputs, outputs, strict=True)]
            except Exception as error:  # Any component may fail, in any way, on one record.
                return error

    def _input(self, record: Record) -> Doc:
        doc = record.to_doc(self.nlp)
        if isinstance(record.content, bytes):  # What an earlier run left says nothing of this one.
            clear_confidences(doc)
            doc.spans.pop(COVER_KEY, None)
        return doc

    def _redact(self, record: Record, doc: Doc, hidden: list[Stretch]) -> Output:
        if not self.has_key:
            redacted = with_placeholders(doc, hidden, [f"[{each.label}]" for each in hidden])
            return self._render(record, doc, redacted)
        text, numbering = doc.text, Numbering()
        pseudonyms = numbering.assign(entities_of(doc, text, hidden)[1])
        result, places = replaced(text, hidden, pseudonyms)
        originals = [text[start:end] for start, end, _ in hidden]
        entry = Entry(
            new_id(), digest(result), places, originals, numbering.names, record.withheld or {}
        )
        record = record._replace(fields=record.fields | {FIELD: entry.id})
        output = self._render(record, doc, with_placeholders(doc, hidden, pseudonyms))
        return output._replace(key=entry.to_line())

    def _render(self, record: Record, given: Doc, doc: Doc) -> Output:
        groups = {key: with_confidences(doc, key) for key in self._keys}
        if self.output_format == "jsonl":
            # Only another Doc can have another text, and `doc.text` is slow.
            text = record.content if doc is given and isinstance(record.content, str) else doc.text
            output = to_json_line(text, groups, record.fields, self.text_key)
        elif self.output_format == "spacy":
            output = to_docbin(doc, {k: v for k, v in record.fields.items() if k != self.text_key})
        else:
            output = to_columns(doc, self._keys)
        return Output(output, sum(map(len, groups.values())))


def make_batches(records: Iterable[Record], size: int) -> Iterator[Batch]:
    """Batches of at most `size` records, and fewer where they are long."""
    batch: Batch = []
    characters = 0
    for record in records:
        batch.append(record)
        characters += record.length
        if len(batch) == size or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
