"""Finding the files of a corpus, and telling their formats apart."""

import errno
import os
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from .docs import remember_place
from .errors import CorpusError, count, notice
from .rows import MAX_ROW, looks_like_columns
from .source import MAX_LINE, Source

_FORMATS = {
    "spacy": (".spacy",),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "columns": (".conll", ".conllu", ".iob", ".iob2", ".bio", ".bioes", ".bmes", ".tsv", ".csv"),
}
_NOT_DATA = re.compile(r"(readme|licen[cs]e|copying)(\.\w+)?|thumbs\.db|desktop\.ini", re.I)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*("[^"\n]*"\s*:|\}\s*\n)')


def find_files(path: Path) -> list[Path]:
    """The file itself, or the files in and below a folder, with `2` before `10`."""
    if str(path) == "-" or (path.exists() and not path.is_dir()):
        return [path]
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    files = list(_walk(path, {path.resolve()}))
    if others := [file for file in files if _NOT_DATA.fullmatch(file.name)]:
        notice(f"{others[0]}: skipped, as it is no data ({count(len(others), 'such file')}).")
    files = [file for file in files if not _NOT_DATA.fullmatch(file.name)]
    if not files:
        raise CorpusError(f"{path}: the folder holds no files to read. Check the path.")
    return files


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    def natural(path: Path) -> tuple[str, str]:
        return re.sub("[0-9]+", lambda number: number[0].zfill(20), path.name), path.name

    for path in sorted(folder.iterdir(), key=natural):
        if path.name.startswith((".", "__MACOSX")):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in visited:
            visited.add(path.resolve())
            yield from _walk(path, visited)


def format_of_name(path: Path) -> str | None:
    """The format that a file's suffix stands for, if any."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return next((name for name, suffixes in _FORMATS.items() if suffix in suffixes), None)


def detect_format(source: Source, may_be_text: bool = False) -> str:
    """The format of an input, by its first bytes and its name."""
    named, head = format_of_name(source.path), source.head()
    if named == "spacy" or _is_docbin(head):
        return "spacy"
    if named == "jsonl" or _JSON_START.match(source.start()):
        return "jsonl"
    if named == "columns" or not may_be_text:
        return "columns"
    lines = [line for _, line in islice(source.lines(MAX_LINE), 200)]
    is_columns = all(len(line) <= MAX_ROW for line in lines) and looks_like_columns(lines)
    return "columns" if is_columns else "text"


def _is_docbin(head: bytes) -> bool:
    try:
        return b"version" in zlib.decompressobj().decompress(head, 32)
    except zlib.error:
        return False


def read_docbin(source: Source, vocab: Vocab) -> Iterator[Doc]:
    """The Docs of a `.spacy` file. The format allows no streaming: the file is loaded whole."""
    with source.open(last_pass=True) as file:
        data = file.read()
    try:
        for number, doc in enumerate(DocBin().from_bytes(data).get_docs(vocab), 1):
            remember_place(doc, f"{source.name}, document {number}")
            yield doc
    except (ValueError, LookupError, TypeError, AssertionError) as error:
        raise CorpusError(
            f"{source.name}: this is no .spacy file, or it is damaged. Write it again, "
            "or name its real format with --input-format."
        ) from error
