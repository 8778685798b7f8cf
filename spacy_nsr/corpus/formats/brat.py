"""brat's standoff: the text in `X.txt`, and its annotations in `X.ann`."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from ..entry import UNSURE, Entry, Mark
from ..errors import CorpusError, count, notice, quote
from ..input import Input
from ..source import Source

_RANGE = r"[0-9]{1,15} [0-9]{1,15}"
_ENTITY = re.compile(rf"T\S*\s+(\S[^\t]*?) ({_RANGE}(?:;{_RANGE})*)(?:\s(.*))?")
_OTHER = re.compile(r"[REAMN#*]\S*\s")


def is_mine(file: Input) -> bool:
    path = file.source.path
    return path.suffix.lower() == ".ann" or (
        path.suffix.lower() == ".txt" and _beside(path, ".ann").is_file()
    )


def without_companions(files: list[Path], gold: bool) -> list[Path]:
    """One file for each pair in a folder, and none of brat's settings."""
    folders = {path.parent for path in files if path.suffix.lower() == ".ann"}
    kept, unlabelled = list[Path](), list[Path]()
    for path in files:
        suffix = path.suffix.lower()
        if (suffix == ".conf" and folders) or (suffix == ".ann" and _beside(path, ".txt").exists()):
            continue
        is_lone = suffix == ".txt" and path.parent in folders and not _beside(path, ".ann").exists()
        (unlabelled if is_lone and gold else kept).append(path)
    if unlabelled:
        total = count(len(unlabelled), "such file")
        notice(f"{unlabelled[0]}: skipped, as it has no .ann file beside it ({total}).")
    return kept


def read(file: Input) -> Iterator[Entry]:
    path = file.source.path
    for needed in _beside(path, ".txt"), _beside(path, ".ann"):
        if not needed.is_file():
            raise CorpusError(f"{file.source.name}: brat needs {needed} too. Put it beside this.")
    with Source(_beside(path, ".txt"), file.options.encoding) as source:
        entry = Entry(source.name, source.text())
    if file.gold:
        with Source(_beside(path, ".ann"), file.options.encoding) as annotations:
            lines = ((f"{annotations.name}:{n}", line) for n, line in annotations.lines())
            entry.marks = [
                mark for place, line in lines for mark in _marks(file, place, line, entry.text)
            ]
    file.reading = f"{source.encoding}, brat standoff"
    yield entry


def _beside(path: Path, suffix: str) -> Path:
    return path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)


def _marks(file: Input, place: str, line: str, text: str) -> list[Mark]:
    line = line.strip()
    if not line or _OTHER.match(line):
        return []
    if not (match := _ENTITY.fullmatch(line)):
        raise CorpusError(
            f"{place}: {quote(line)} is no brat annotation. An entity is an id such as T1, a tab, "
            "its type, start and end, a tab and its text."
        )
    ranges = sorted(tuple(map(int, piece.split())) for piece in match[2].split(";"))
    # brat also cuts an entity at each line break.
    if any(text[left[1] : right[0]].strip() for left, right in pairwise(ranges)):
        file.notices.add(place, "entity", "in separate pieces, whose tokens count as unknown.")
        return [Mark(start, end, UNSURE, place=place) for start, end in ranges]
    surface = match[3] if len(ranges) == 1 else None
    return [Mark(ranges[0][0], ranges[-1][1], match[1], surface, place)]
