"""spaCy's binary format, with the entities in `doc.ents` or in a span group."""

import zlib
from collections.abc import Iterator

from spacy.attrs import ENT_TYPE
from spacy.tokens import Doc, DocBin

from ..docs import REJECTED_KEY
from ..entry import Entry, Mark
from ..errors import CorpusError, notice, quote
from ..input import Input

MAX_UNPACKED = 4_000_000_000  # bytes; a token takes about a hundred


def is_mine(file: Input) -> bool:
    try:
        if b"version" in zlib.decompressobj().decompress(file.source.head, 32):
            return True
    except zlib.error:
        pass
    return file.named_format == "spacy"


def read(file: Input) -> Iterator[Entry]:
    name, data = file.source.name, file.source.data()
    try:
        _check_size(file, data)
        docs = DocBin().from_bytes(data)
        key = _entity_group(file, docs) if file.gold else None
        for number, doc in enumerate(docs.get_docs(file.vocab), 1):
            entry = Entry(f"{name}, document {number}", doc.text, tokens=doc)
            entry.fields = {k: value for k, value in doc.user_data.items() if isinstance(k, str)}
            if key is not None:
                spans = [span for span in doc.spans.get(key, ()) if span.text.strip()]
                entry.marks = [Mark(span.start_char, span.end_char, span.label_) for span in spans]
            yield entry
    except CorpusError:
        raise
    except (ValueError, LookupError, TypeError, AssertionError, zlib.error) as error:
        raise CorpusError(
            f"{name}: this is no .spacy file, or it is damaged. Write it again, "
            "or name its real format with --input-format."
        ) from error
    file.reading = "spaCy's binary format"


def _check_size(file: Input, data: bytes) -> None:
    unpacker, size, step = zlib.decompressobj(), 0, 16_384
    for start in range(0, len(data), step):
        size += len(unpacker.decompress(data[start : start + step]))
        file.source.check_size(size, MAX_UNPACKED)


def _entity_group(file: Input, docs: DocBin) -> str | None:
    """The key of the span group to take as the entities, if any."""
    chosen, name = file.options.spans_key, file.source.name
    if set(docs.span_groups) <= {b"", Doc(file.vocab).spans.to_bytes()}:
        return None
    column = docs.attrs.index(ENT_TYPE) if ENT_TYPE in docs.attrs else None
    has_ents = column is not None and any(array[:, column].any() for array in docs.tokens)
    if has_ents and not chosen:
        return None
    filled = {key for doc in docs.get_docs(file.vocab) for key in doc.spans if doc.spans[key]}
    keys = sorted(filled - {REJECTED_KEY})
    if chosen in keys:
        return chosen
    if has_ents or not keys:
        return None
    if len(keys) > 1 or chosen:
        raise CorpusError(
            f"{name}: no Doc has entities, and the span groups are {quote(keys, 200)}. "
            "Name the one to take with --spans-key."
        )
    notice(f"{name}: no Doc has entities, so the span group {keys[0]!r} is taken for them.")
    return keys[0]
