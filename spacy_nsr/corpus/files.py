"""Finding the files of a corpus."""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import TypeVar

from .errors import CorpusError, count, notice
from .source import File

AnyFile = TypeVar("AnyFile", bound=File)

_FORMATS = {
    "spacy": (".spacy",),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "columns": (".conll", ".conllu", ".iob", ".iob2", ".bio", ".bioes", ".bmes", ".tsv", ".csv"),
}
_HIDDEN = (".", "__MACOSX", "~$")  # ~$ is Office's lock on an open file.
_NOT_DATA = re.compile(r"(readme|licen[cs]e|copying)(\.\w+)?|thumbs\.db|desktop\.ini", re.I)


def find_files(path: Path) -> list[Path]:
    """The file itself, or the files in and below a folder, with `2` before `10`."""
    if str(path) == "-" or (path.exists() and not path.is_dir()):
        return [path]
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    return data_files(str(path), _walk(path, {path.resolve()}))


def data_files(folder: str, files: Iterable[AnyFile]) -> list[AnyFile]:
    """The files of a folder or an archive that hold data, in natural order."""

    def natural(path: File) -> list[tuple[str, str]]:
        parts = PurePath(str(path)).parts
        return [(re.sub("[0-9]+", lambda number: number[0].zfill(20), p), p) for p in parts]

    def is_hidden(path: File) -> bool:
        parts = PurePath(str(path)).parts[len(PurePath(folder).parts) :]
        return any(part.startswith(_HIDDEN) for part in parts)

    files = sorted((file for file in files if not is_hidden(file)), key=natural)
    if others := [file for file in files if _NOT_DATA.fullmatch(file.name)]:
        notice(f"{others[0]}: skipped, as it is no data ({count(len(others), 'such file')}).")
    files = [file for file in files if not _NOT_DATA.fullmatch(file.name)]
    if not files:
        raise CorpusError(f"{folder}: the folder holds no files to read. Check the path.")
    return files


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not path.is_dir() or not os.access(path, os.R_OK):  # Its reader reports that.
            yield path
        elif path.resolve() not in visited and not path.name.startswith(_HIDDEN):
            visited.add(path.resolve())
            yield from _walk(path, visited)


def suffix_of(path: File) -> str:
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def format_of_name(path: File) -> str | None:
    """The format that a file's suffix stands for, if any."""
    return next((name for name, known in _FORMATS.items() if suffix_of(path) in known), None)
