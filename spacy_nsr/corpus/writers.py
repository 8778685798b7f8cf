"""Docs as JSON Lines, columns or `.spacy`, in forms that the readers take back."""

import gzip
import json
import pickle
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import srsly
from spacy.tokens import Doc, DocBin, Span

from ..arrays import IOB_UNKNOWN
from ..output import write_file
from ..text import sentence_starts
from .columns.rows import FORMULA, LITERAL, passes_for_a_mark
from .docs import REJECTED_KEY, lost_spans
from .errors import notice
from .files import suffix_of

OUTPUT_FORMATS = ("jsonl", "spacy", "columns")
# Lone surrogates cannot be UTF-8, and many programs take the others for line ends.
_TO_ESCAPE = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
_BREAKS = re.compile("[\t\r\n\0]")
_PLAIN = (type(None), bool, int, float, str, bytes, list, tuple, dict)


def to_json_line(
    text: str,
    groups: Mapping[str | None, Iterable[tuple[Span, float | None]]],
    fields: dict[str, Any],
    text_key: str = "text",
) -> bytes:
    """The fields, the text and `spans`, with character offsets and each entity's confidence.

    `groups` are by their key in `doc.spans`, or None for `doc.ents`.
    """
    spans: list[dict[str, Any]] = []
    for key, entities in groups.items():
        for entity, confidence in entities:
            span = _span(entity, confidence=None if confidence is None else round(confidence, 4))
            if entity.id:
                span["id"] = entity.id_
            spans.append(span | {"key": key} if key else span)
    if len(groups) > 1:
        spans.sort(key=lambda span: (span["start"], -span["end"]))
    return json_line({**fields, text_key: text, "spans": spans})


def to_gold_line(doc: Doc) -> bytes:
    """A gold Doc as Prodigy would write it, with what was rejected and what is unknown."""
    spans = [*map(_span, doc.ents), *(span._asdict() for span in lost_spans(doc))]
    if REJECTED_KEY in doc.spans:
        spans += [_span(span, answer="reject") for span in doc.spans[REJECTED_KEY]]
        return json_line({"text": doc.text, "spans": spans, "_is_binary": True})
    for is_unknown, (first, *rest) in groupby(doc, lambda token: token.ent_iob == IOB_UNKNOWN):
        if is_unknown:
            spans.append(_span(doc[first.i : first.i + len(rest) + 1], answer="ignore"))
    return json_line({"text": doc.text, "spans": spans})


def _span(span: Span, **more: object) -> dict[str, Any]:
    return {"start": span.start_char, "end": span.end_char, "label": span.label_, **more}


def json_line(record: dict[str, Any]) -> bytes:
    try:
        line = _ENCODER.encode(record)
    except ValueError:
        notice("JSON has no NaN or infinity, so such numbers in the kept fields become null.")
        finite = json.loads(json.dumps(record, default=_to_plain), parse_constant=lambda _: None)
        line = json.dumps(finite, ensure_ascii=False)
    if not line.isascii():
        line = _TO_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)
    return f"{line}\n".encode()


def _to_plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_to_plain, allow_nan=False)


def to_columns(doc: Doc, keys: Sequence[str | None] = (None,)) -> bytes:
    """A document mark, then a token and its IOB2 tags on each line. Whitespace is left out.

    There is a column of tags for each of the `keys` of `doc.spans`, where None is `doc.ents`.
    """
    columns = [_iob_tags(doc, doc.spans.get(key, ()) if key else doc.ents) for key in keys]
    lines, is_start = ["-DOCSTART-" + "\tO" * len(keys)], True
    # Guessed if need be: a document with no blank line would be read back as one sentence.
    for token, starts, *tags in zip(doc, sentence_starts(doc).tolist(), *columns, strict=True):
        is_start = is_start or starts
        if word := _BREAKS.sub(" ", token.text).strip():
            # A blank line would cut an entity in two.
            if is_start and not any(tag.startswith("I") for tag in tags):
                lines.append("")
            lines += [LITERAL] * passes_for_a_mark(word)
            lines.append("\t".join([word, *tags]))
            is_start = False
    return "\n".join([*lines, "", ""]).encode()


def _iob_tags(doc: Doc, entities: Iterable[Span]) -> list[str]:
    tags = ["O"] * len(doc)
    for entity in entities:
        words = [token.i for token in entity if not token.is_space]
        for i in words:
            tags[i] = f"{'B' if i == words[0] else 'I'}-{_BREAKS.sub(' ', entity.label_)}"
    return tags


def _without_formulas(columns: bytes) -> bytes:
    """The result of `to_columns`, safe to open in a spreadsheet. The reader undoes this."""
    lines = [""]
    for line in columns.decode().split("\n"):
        if FORMULA.match(line):
            lines += [LITERAL] * (lines[-1] != LITERAL)
            line = f"'{line}"
        lines.append(line)
    return "\n".join(lines[1:]).encode()


def to_docbin(doc: Doc, fields: dict[str, Any]) -> bytes:
    """One Doc for `open_output`, with the fields and the plain extension values as user data."""
    user_data = {key: value for key, value in doc.user_data.items() if isinstance(value, _PLAIN)}
    doc.user_data = {**fields, **user_data}
    return pickle.dumps(vars(pack([doc])))  # `to_bytes` would take longer than the tagging.


def _unpickled(piece: bytes) -> DocBin:
    packed = DocBin()
    vars(packed).update(pickle.loads(piece))
    return packed


def pack(docs: Iterable[Doc]) -> DocBin:
    """With user data where a Doc has some. Even to store none takes as long as many tokens do."""
    packed = DocBin()
    for doc in docs:
        packed.add(doc)
        packed.user_data.append(srsly.msgpack_dumps(doc.user_data) if doc.user_data else None)
    packed.store_user_data = True
    return packed


@contextmanager
def open_output(
    path: Path, output_format: str, *, force: bool
) -> Iterator[Callable[[bytes], object]]:
    """A function that takes the result of `to_json_line`, `to_columns` or `to_docbin`."""
    with open_file(path, force=force) as file, formatted(file, path, output_format) as write:
        yield write


@contextmanager
def open_file(path: Path, *, force: bool, is_whole_or_nothing: bool = False) -> Iterator[IO[bytes]]:
    """The path `-` is standard output. With `is_whole_or_nothing`, that or a pipe gets nothing
    before the end, as a file does.
    """
    is_standard = str(path) == "-"
    is_stream = is_standard or (path.exists() and not path.is_file())
    with (
        nullcontext(sys.stdout.buffer)
        if is_standard
        else write_file(path, "wb", force=force) as own,
        _held_back(own) if is_whole_or_nothing and is_stream else nullcontext(own) as file,
    ):
        yield file


@contextmanager
def formatted(
    raw: IO[bytes], path: Path, output_format: str
) -> Iterator[Callable[[bytes], object]]:
    """When it ends, `raw` has all of the data. It is compressed if `path` ends in `.gz`."""
    is_zipped = path.suffix.lower() == ".gz"
    with gzip.GzipFile("", "wb", fileobj=raw, mtime=0) if is_zipped else nullcontext(raw) as file:
        if output_format == "spacy":
            docs = pack([])
            yield lambda piece: docs.merge(_unpickled(piece))
            file.write(docs.to_bytes())
        elif output_format == "columns" and suffix_of(path) in (".tsv", ".csv"):
            yield lambda piece: file.write(_without_formulas(piece))
        else:
            yield file.write
    raw.flush()


@contextmanager
def _held_back(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    with TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        shutil.copyfileobj(spool, stream)
        stream.flush()
