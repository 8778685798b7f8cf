"""brat's standoff: the text in `X.txt`, and its annotations in `X.ann`."""

import codecs
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from ..entry import UNSURE, Entry, Mark
from ..errors import CorpusError, count, notice, quote
from ..input import Input
from ..source import File, Source

_RANGE = r"[0-9]{1,15} [0-9]{1,15}"
_ENTITY = re.compile(rf"T\S*\s+(\S[^\t]*?) ({_RANGE}(?:;{_RANGE})*)(?:\s(.*))?")
_OTHER = re.compile(r"[REAMN#*]\S*\s")


def is_mine(file: Input) -> bool:
    path = file.source.path
    return _suffix(path) == ".ann" or (_suffix(path) == ".txt" and _beside(path, ".ann").is_file())


def without_companions(files: Sequence[File], gold: bool) -> list[File]:
    """One file for each pair in a folder, and none of brat's settings."""
    folders = {str(path.parent) for path in files if _suffix(path) == ".ann"}
    if len(files) == 1 or not folders:
        return list(files)
    kept, unlabelled = list[File](), list[File]()
    for path in files:
        suffix = _suffix(path)
        if suffix == ".conf" or (suffix == ".ann" and _beside(path, ".txt").exists()):
            continue
        is_lone = suffix == ".txt" and not _beside(path, ".ann").exists()
        (unlabelled if is_lone and gold and str(path.parent) in folders else kept).append(path)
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
        entry = Entry(source.name, source.text(), can_say_empty=False)
        has_mark = source.head.startswith((codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE))
    if file.gold:
        with Source(_beside(path, ".ann"), file.options.encoding) as annotations:
            lines = [(f"{annotations.name}:{n}", line.strip()) for n, line in annotations.lines()]
        # brat counts a byte order mark, unless an editor has added it since.
        shift = max(range(1 + has_mark), key=partial(_agreeing, lines, entry.text))
        entry.marks = [mark for line in lines for mark in _marks(file, *line, entry.text, shift)]
    file.reading = f"{source.encoding}, brat standoff"
    yield entry


def _suffix(path: File) -> str:
    return path.name[path.name.rfind(".") :].lower()


def _beside(path: File, suffix: str) -> File:
    stem, _, own = path.name.rpartition(".")
    folder: Any = path.parent
    return folder / (stem + (suffix.upper() if own.isupper() else suffix))


def _agreeing(lines: list[tuple[str, str]], text: str, shift: int) -> int:
    matches = filter(None, (_ENTITY.fullmatch(line) for _, line in lines))
    return sum(text.startswith(m[3][:3], int(m[2].split()[0]) - shift) for m in matches if m[3])


def _marks(file: Input, place: str, line: str, text: str, shift: int) -> list[Mark]:
    if not line or _OTHER.match(line):
        return []
    if not (match := _ENTITY.fullmatch(line)):
        raise CorpusError(
            f"{place}: {quote(line)} is no brat annotation. An entity is an id such as T1, a tab, "
            "its type, start and end, a tab and its text."
        )
    ranges = sorted([int(i) - shift for i in piece.split()] for piece in match[2].split(";"))
    # brat also cuts an entity at each line break.
    if any(text[left[1] : right[0]].strip() for left, right in pairwise(ranges)):
        file.notices.add(place, "entity", "in separate pieces, whose tokens count as unknown.")
        return [Mark(start, end, UNSURE, place=place) for start, end in ranges]
    surface = match[3] if len(ranges) == 1 else None
    return [Mark(ranges[0][0], ranges[-1][1], match[1], surface, place)]
