"""The lines of a column file as rows of cells, blank lines, comments and document marks."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from ..errors import CorpusError, quote
from ..options import ReadOptions
from ..source import Source
from ..tags import UNKNOWN_CELLS, UNTYPED, looks_like_tag

MAX_ROW = 100_000  # characters
LITERAL = "# The next row is a word."  # what we write above one that would pass for a mark
# The start of a row that a spreadsheet would run. A `'` before it makes it text.
FORMULA = re.compile(r"""[' "]*(=[^\t\w]*\w|[-+@][^\t\w]*\w[^\t(|!]*[(|!])""")
_SAMPLE = 2_000  # lines
_BLANKS = re.compile("[ \t]+")
_DOCSTART = re.compile(
    r"""(?:^|[\s,;|"'=])(?:(?i:-+DOC[-_]?(?:START|END))|DOCSTART)-*(?:$|[\s,;|"])"""
)
_SURE_COMMENT = re.compile(
    r"# [a-z][\w.:-]*( id)? ?= ?\S|# ?(newdoc|(begin|end) document)(?!\w|\t+\S)"
)


class Kind(Enum):
    ROW = auto()
    COMMENT = auto()
    HASH = auto()  # a comment, or a row whose token starts with #: the layout decides
    BLANK = auto()
    DOCSTART = auto()


class Row(NamedTuple):
    number: int
    kind: Kind
    cells: list[str]
    text: str


@dataclass(frozen=True)
class Dialect:
    """How a line splits into cells. The separator `" "` is any run of spaces and tabs."""

    separator: str
    quotes: bool = False

    def split(self, line: str) -> list[str]:
        """The cells, without empty ones at the end. Raises `csv.Error` on a broken quote."""
        if self.separator == " ":
            line = line.strip(" \t")
            if not (self.quotes and '"' in line):
                return _BLANKS.split(line)
        if self.quotes and '"' in line:
            lines = [line.rstrip(" ")]
            cells = next(
                csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
            )
        else:
            cells = line.split(self.separator)
        while cells and not cells[-1].strip(" \t"):
            cells.pop()
        # A cell of nothing but spaces may be a token, and stays.
        return [cell.strip(" ") or cell for cell in cells] if " " in line else cells


def read_rows(source: Source, dialect: Dialect, options: ReadOptions) -> Iterator[Row]:
    """Split and classify each line."""
    has_dashed_marks = False
    for number, line, is_literal in _lines(source, options):
        if is_literal:
            text = line[1:] if line[0] == "'" and FORMULA.match(line[1:]) else line
            yield Row(number, Kind.ROW, text.split("\t"), line)
            continue
        hashed = options.comments is not False and line.lstrip(' "').startswith("#")
        try:
            cells = dialect.split(line) if line.strip() else []
        except csv.Error:
            if not hashed:
                raise CorpusError(
                    f"{source.name}:{number}: a quote is not closed properly in {quote(line)}. "
                    'Write a quote inside a cell as "", or give --no-quotes.'
                ) from None
            cells = [line]
        lacks_tab = dialect.separator == "\t" and len(cells) == 1 and not line.startswith("# ")
        if lacks_tab and looks_like_tag(cells[0].rpartition(" ")[2]):
            cells = cells[0].rsplit(" ", 1)  # a space typed for the tab
        if not cells:
            kind = Kind.BLANK
        elif hashed and cells[0].startswith("#"):
            is_comment = options.comments or _SURE_COMMENT.match(line.lstrip(' "'))
            kind = Kind.COMMENT if is_comment else Kind.HASH
        else:
            # In a file whose marks have their dashes, a bare DOCSTART is a word.
            mark = _docstart(line)
            has_dashed_marks |= "-" in mark
            kind = Kind.DOCSTART if mark and ("-" in mark or not has_dashed_marks) else Kind.ROW
        yield Row(number, kind, cells, line)


def passes_for_a_mark(word: str) -> bool:
    """Whether a row with this word could be taken for a mark, a comment or a quoted cell."""
    is_comment = word.startswith("#") and (" " in word or bool(_SURE_COMMENT.match(word)))
    return is_comment or bool(_docstart(word)) or (len(word) > 1 and word[0] in '"\ufeff')


def infer_dialect(source: Source, options: ReadOptions) -> Dialect:
    """Find the separator from the first lines, and the quoting from all of them."""
    separator = options.separator or _infer_separator(_sample(source, options))
    quotes = options.quotes
    if quotes is None:
        quotes = _is_quoted(_plain_lines(source, options), separator)
    return Dialect(separator, quotes)


def looks_like_columns(lines: Iterable[str]) -> bool:
    """Whether these lines, from the start of a file, are tagged columns rather than prose."""
    lines = [line.strip("\r\n") for line in lines if line.strip()]
    if any(line.startswith(("-DOCSTART-", "# newdoc", "# sent_id")) for line in lines):
        return True
    lines = [line for line in lines if not line.startswith("#")]
    separator = _infer_separator(lines)
    rows = _split_loosely(lines, separator)
    if separator == "\t" and len(set(map(len, rows))) == 1 and any("O" in r[1:] for r in rows):
        return True
    # Prose has the odd "o" or "e-mail" too, but not at one place in most of its lines.
    places = Counter(
        (len(cells), i)
        for cells in rows
        for i, cell in enumerate(cells)
        if len(cells) > 1 and (cell == "O" or (cell[:1] in "BI" and looks_like_tag(cell)))
        if i > 0 or separator != " "
    )
    return 2 * max(places.values(), default=0) >= max(len(rows), 3)


def _lines(source: Source, options: ReadOptions) -> Iterator[tuple[int, str, bool]]:
    is_literal = False
    for number, line in islice(source.lines(MAX_ROW), options.skip_lines, None):
        line = line.rstrip("\r\n\x1a")
        if line == LITERAL and not is_literal:
            is_literal = True
            continue
        if line.startswith("\ufeff") and not is_literal and line[1:2] not in tuple(" \t,;"):
            line = line[1:]  # the start of a file that was joined on
        yield number, line, is_literal and bool(line.strip())
        is_literal = False


def _plain_lines(source: Source, options: ReadOptions) -> Iterator[str]:
    return (line for _, line, is_literal in _lines(source, options) if not is_literal)


def _docstart(line: str) -> str:
    """The document mark in a line, if any."""
    match = _DOCSTART.search(line) if "doc" in line.lower() else None
    return match[0] if match else ""


def _sample(source: Source, options: ReadOptions) -> list[str]:
    lines = (line for line in _plain_lines(source, options) if line.strip(" \t,;"))
    sample = list(islice((line for line in lines if not _docstart(line)), _SAMPLE))
    return [line for line in sample if not line.startswith("#")] or sample


def _split_loosely(lines: list[str], separator: str) -> list[list[str]]:
    split = Dialect(separator).split
    return [[cell.strip('"') for cell in split(line)] for line in lines]


def _infer_separator(lines: list[str]) -> str:
    """The separator that lays bare the most tags or, with no tags, splits the most lines."""

    def is_tag(cell: str) -> bool:
        cell = cell.rpartition("=")[2].strip()
        return looks_like_tag(cell) or cell in UNKNOWN_CELLS or bool(UNTYPED.fullmatch(cell))

    def score(separator: str) -> tuple[int, int]:
        rows = [cells for cells in _split_loosely(lines, separator) if sum(map(bool, cells)) > 1]
        tagged = sum(any(map(is_tag, cells)) for cells in rows)
        return (tagged, len(rows)) if 2 * len(rows) >= len(lines) else (-1, 0)

    # Spaces also split titles, tokens and labels, so they must win clearly.
    best = max("\t;,", key=score)
    if 2 * score(best)[0] < max(score(" ")[0], 0) or (best == "\t" and _tabs_are_padding(lines)):
        return " "
    return best


def _tabs_are_padding(lines: list[str]) -> bool:
    """Whether tabs only line up the columns, or share the work with spaces."""
    lines = [line for line in lines if any(map(looks_like_tag, _BLANKS.split(line)))]
    if len({len(cells) for cells in _split_loosely(lines, " ")}) != 1:
        return False
    rows = [line.rstrip().split("\t") for line in lines]
    all_spaced = len(rows) > 2 and all(" " in cells[0].strip() for cells in rows)
    return all_spaced or len(set(map(len, rows))) > 1


def _is_quoted(lines: Iterable[str], separator: str) -> bool:
    """Whether `"` quotes cells. In most tab and space files it is a token like any other."""
    quoted, plain = Dialect(separator, quotes=True), Dialect(separator)
    is_csv = separator not in " \t"
    evidence = 0
    for line in lines:
        if '"' not in line or line.startswith("#"):
            continue
        try:
            cells = quoted.split(line)
        except csv.Error:
            evidence -= 1
            continue
        raw = plain.split(line)
        evidence += len(cells) > 1 and any(
            is_csv or _needs_quotes(cell, separator) or looks_like_tag(cell)
            for cell in cells
            if cell and cell not in raw and '"{}"'.format(cell.replace('"', '""')) in line
        )
    return evidence > 0 or (is_csv and evidence == 0)


def _needs_quotes(cell: str, separator: str) -> bool:
    """Whether a program would have quoted this cell. `"Hello"` may be a token, quotes and all."""
    return cell in (",", ";") or '"' in cell or separator in cell.strip()
