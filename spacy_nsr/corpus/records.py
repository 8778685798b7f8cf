"""Input to annotate: texts or tokenised Docs, with no entities, from any supported format."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from .columns import ColumnFile
from .docs import clear_attributes, place_of
from .errors import CorpusError, notice, refuse
from .formats import detect_format, read_docbin
from .jsonl import SPANS_KEYS, holds_spans, read_json_records
from .options import ReadOptions
from .reading import check_splitting, log_readings
from .source import Source


class Record(NamedTuple):
    """One document, small and cheap to send to another process."""

    place: str
    content: str | bytes  # a text, or a serialised Doc
    length: int  # in characters
    fields: dict[str, Any]  # what goes to the output beside the entities

    def to_doc(self, nlp: Language) -> Doc:
        if self.length > nlp.max_length:
            raise ValueError(
                f"the text has {self.length:,} characters and the pipeline takes at most "
                f"{nlp.max_length:,}. Raise --max-length if there is memory enough."
            )
        if isinstance(self.content, str):
            return nlp.make_doc(self.content)
        doc = Doc(nlp.vocab).from_bytes(self.content)
        # Entities on the input would be presets, and its norms may be another pipeline's.
        return clear_attributes(doc, ["ENT_IOB", "ENT_TYPE", "ENT_KB_ID", "ENT_ID", "NORM"])


def read_records(
    name: str,
    files: Sequence[Path],
    vocab: Vocab,
    options: ReadOptions,
    on_error: Callable[[CorpusError], None] = refuse,
) -> Iterator[Record]:
    """The documents of the files, in order. `on_error` gets each bad record or unreadable file."""
    readings = Counter[str]()
    for file in files:
        try:
            with Source(file, options.encoding) as source:
                kind = options.input_format or detect_format(source, may_be_text=True)
                check_splitting(source, kind, options)
                if kind == "columns":
                    columns = ColumnFile(source, options, need_tags=False)
                    yield from map(_from_doc, columns.docs(vocab, alone=len(files) == 1))
                    reading = columns.describe()
                elif kind == "spacy":
                    yield from map(_from_doc, read_docbin(source, vocab))
                    reading = "spaCy's binary format"
                elif kind == "jsonl":
                    yield from _from_json(source, options, on_error)
                    reading = f"{source.encoding}, JSON Lines"
                else:
                    yield from _from_text(source, by_line=kind == "lines")
                    unit = "line" if kind == "lines" else "file"
                    reading = f"{source.encoding}, raw text, one document a {unit}"
        except CorpusError as error:
            if len(files) == 1:
                raise
            on_error(error)
            notice(f"{file}: the document with that fault and all after it are left out.")
        else:
            readings[reading] += 1
    log_readings(name, readings)


def _from_doc(doc: Doc) -> Record:
    place = place_of(doc) or ""
    fields = {key: value for key, value in doc.user_data.items() if isinstance(key, str)}
    length = doc[-1].idx + len(doc[-1]) if doc else 0
    return Record(place, doc.to_bytes(exclude=["tensor"]), length, {"source": place, **fields})


def _from_json(
    source: Source, options: ReadOptions, on_error: Callable[[CorpusError], None]
) -> Iterator[Record]:
    text_key, replaced = options.text_key or "text", set[str]()
    for number, record in read_json_records(source, text_key, on_error):
        # Old entities beside the new would leave it open which to train on.
        old = {key for key in SPANS_KEYS if holds_spans(record.get(key))} | {options.spans_key}
        old |= {"spans"} if record.get("spans") else set()
        for key in sorted(record.keys() & old - replaced):
            notice(f"{source.name}:{number}: the output has new entities in place of {key!r}.")
            replaced.add(key)
        fields = {key: value for key, value in record.items() if key not in old}
        yield Record(f"{source.name}:{number}", record[text_key], len(record[text_key]), fields)


def _from_text(source: Source, by_line: bool) -> Iterator[Record]:
    lines = source.lines(last_pass=True)
    if by_line:
        texts = ((f"{source.name}:{number}", line.rstrip("\r\n")) for number, line in lines)
    else:
        texts = ((source.name, text) for text in ["".join(line for _, line in lines)])
    for place, text in texts:
        yield Record(place, text, len(text), {"source": place})
