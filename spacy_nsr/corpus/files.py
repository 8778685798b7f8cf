"""Finding the files of a corpus."""

import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path

from .errors import CorpusError, count, notice

_FORMATS = {
    "spacy": (".spacy",),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "columns": (".conll", ".conllu", ".iob", ".iob2", ".bio", ".bioes", ".bmes", ".tsv", ".csv"),
}
_NOT_DATA = re.compile(r"(readme|licen[cs]e|copying)(\.\w+)?|thumbs\.db|desktop\.ini", re.I)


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
        if path.name.startswith((".", "__MACOSX", "~$")):  # ~$ is Excel's lock on an open file.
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
