"""Batches of records to finished output."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus import CorpusError
from ..corpus.records import Record
from ..corpus.writers import to_columns, to_docbin, to_json_line
from ..evaluation.labels import split_labels
from ..loading import import_code, load_pipeline
from ..pipeline.cover import COVER_KEY
from ..pipeline.entities import clear_confidences, get_confidence
from ..redaction import Redactor, with_placeholders
from ..redaction.withholding import WITHHELD, muted

_BATCH_CHARACTERS = 200_000
# The tokenizer is quick only on words that it may keep, and the common ones come early.
_KEPT_WORDS = 100_000
_PLAIN_RECORD = Record("", "Hi", 2, {})

Batch = list[Record]
# For each record, its output and number of entities, or what was wrong with it.
Results = list[tuple[bytes, int] | CorpusError]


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
    _last_good: Record = _PLAIN_RECORD

    @cached_property
    def nlp(self) -> Language:
        import_code(self.code)
        nlp = load_pipeline(self.model, self.gpu_id)
        nlp.max_length = self.max_length or nlp.max_length
        return nlp

    @cached_property
    def redactor(self) -> Redactor | None:
        known = chain(*self.nlp.pipe_labels.values())
        return Redactor(self.nlp, split_labels(self.labels, known)) if self.redacts else None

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
        nlp, redactor = self.nlp, self.redactor
        with nlp.memory_zone() if len(nlp.vocab) > self._max_words else nullcontext():
            try:
                with muted() if redactor else nullcontext():
                    inputs = [self._input(record) for record in batch]
                    outputs = self._tag(inputs)
                return [self._render(*each) for each in zip(batch, inputs, outputs, strict=True)]
            except Exception as error:  # Any component may fail, in any way, on one record.
                return error

    def _input(self, record: Record) -> Doc:
        doc = record.to_doc(self.nlp)
        if isinstance(record.content, bytes):  # What an earlier run left says nothing of this one.
            clear_confidences(doc)
            doc.spans.pop(COVER_KEY, None)
        return doc

    def _tag(self, docs: list[Doc]) -> list[Doc]:
        if self.redactor:
            return [with_placeholders(*found) for found in self.redactor.find(docs)]
        return list(self.nlp.pipe(docs, batch_size=len(docs)))

    def _render(self, record: Record, given: Doc, doc: Doc) -> tuple[bytes, int]:
        entities = doc.ents
        if self.output_format == "jsonl":
            # Only another Doc can have another text, and `doc.text` is slow.
            text = record.content if doc is given and isinstance(record.content, str) else doc.text
            found = zip(entities, map(get_confidence, entities), strict=True)
            output = to_json_line(text, found, record.fields, self.text_key)
        elif self.output_format == "spacy":
            output = to_docbin(doc, {k: v for k, v in record.fields.items() if k != self.text_key})
        else:
            output = to_columns(doc)
        return output, len(entities)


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
