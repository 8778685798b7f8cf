"""A CSV or TSV table whose header names a column of texts. A quoted cell may span lines."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, tee
from typing import Any

from ..entry import distinct
from ..errors import CorpusError, RowError, count, notice
from ..options import ReadOptions
from ..source import MAX_LINE, Source
from ..tags import looks_like_tag

_MAX_TITLES = 10  # lines
_SAMPLE = 200  # rows


@dataclass(frozen=True)
class Table:
    source: Source
    header: list[str]
    header_line: int
    has_title: bool
    text_column: int
    separator: str
    is_padded: bool  # with a space after each separator
    quotes: bool | None  # as the user says

    def fields(self, cells: list[str], *without: int) -> dict[str, str]:
        """A row's other cells, each under a name of its own."""
        named = enumerate(zip(self._names, cells, strict=False))
        return {n: cell for i, (n, cell) in named if i not in without and (cell or self.header[i])}

    @cached_property
    def _names(self) -> list[str]:
        return distinct([heading or f"column {i}" for i, heading in enumerate(self.header, 1)])

    def column(self, *names: str) -> int | None:
        """The column under the first of these headings that the table has."""
        return _column(self.header, *names)

    @cached_property
    def sample(self) -> list[list[str]]:
        """The first rows, blank ones too, as far as they can be read."""
        rows = []
        with suppress(CorpusError):
            for _, cells in islice(self._read(last_pass=False), _SAMPLE):
                rows.append(cells)
        return rows

    def rows(self, last_pass: bool = True) -> Iterator[tuple[str, list[str]]]:
        """Each row that is not blank, with its place."""
        if self.has_title and last_pass:
            notice(f"{self.source.name}:{self.header_line}: skipped the lines above this header.")
        for place, cells in self._read(last_pass):
            if any(map(str.strip, cells)) and [cell.strip() for cell in cells] != self.header:
                yield place, cells

    def cell(self, cells: list[str], column: int) -> str:
        self.source.check("".join(cells))
        if column >= len(cells) or any(map(str.strip, cells[len(self.header) :])):
            raise RowError(
                f"the row has {count(len(cells), 'cell')} and the header {len(self.header)}. "
                "Fill it in, or put quotes around a text that holds the separator or a line break."
            )
        return cells[column]

    @cached_property
    def _is_quoted(self) -> bool:
        """Many programs write TSV with no quoting, and a text may start with a quotation."""
        if self.quotes is not None or self.separator != "\t":
            return self.quotes is not False
        try:
            return all(True for _ in self._reader(self._lines(last_pass=False), True))
        except csv.Error:
            return False

    def _lines(self, last_pass: bool) -> Iterator[str]:
        lines = self.source.lines(last_pass=last_pass, checked=False)
        return (line for _, line in islice(lines, self.header_line, None))

    def _reader(self, lines: Iterable[str], is_quoted: bool) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
            skipinitialspace=self.is_padded,
            strict=True,
        )

    def _read(self, last_pass: bool) -> Iterator[tuple[str, list[str]]]:
        lines, copies = tee(self._lines(last_pass))
        reader = self._reader(lines, self._is_quoted)
        while True:
            done = reader.line_num
            place = f"{self.source.name}:{self.header_line + done + 1}"
            try:
                cells = next(reader, None)
            except csv.Error as error:
                raise CorpusError(
                    f"{place}: a quote is not closed properly in this row ({error}). "
                    'Write a quote inside a cell as "", or give --no-quotes.'
                ) from None
            if cells is None:
                return
            own = list(islice(copies, reader.line_num - done))
            if len(own) > 1 and self.quotes is None and self._pass_for_rows(own):
                raise CorpusError(
                    f"{place}: these {len(own)} lines may be one row with a quoted cell, or "
                    "rows whose texts have quotation marks. Give --quotes or --no-quotes."
                )
            yield place, cells

    def _pass_for_rows(self, lines: list[str]) -> bool:
        rows = [line.split(self.separator) for line in lines if line.strip()]
        if len(rows) < 2 or any(len(cells) != len(self.header) for cells in rows):
            return False
        # Prose has commas too, so there the lines must also start or end alike, as with ids.
        shapes = ({re.sub(r"\d+", "0", cells[i].strip()) for cells in rows} for i in (0, -1))
        return self.separator == "\t" or any(len(shape) == 1 for shape in shapes)


def find_table(source: Source, options: ReadOptions) -> Table | None:
    if options.header is False:
        return None
    names = [options.text_key] if options.text_key else ["text", "sentence"]
    usual = ",;\t" if ".csv" in source.path.name.lower() else "\t,;"
    skipped, has_title = options.skip_lines or 0, False
    for number, line in islice(source.lines(checked=False), skipped, skipped + _MAX_TITLES):
        for separator in options.separator or usual:
            header = _headings(line, separator)
            if (column := _column(header, *names)) is None or any(map(looks_like_tag, header)):
                continue
            is_padded = len(header) > 1 and line.count(f"{separator} ") >= len(header) - 1
            return Table(
                source, header, number, has_title, column, separator, is_padded, options.quotes
            )
        has_title |= bool(line.strip()) and not line.startswith("sep=")
    return None


def _headings(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _column(header: list[str], *names: str) -> int | None:
    folded = [heading.casefold() for heading in header]
    return next((folded.index(n.casefold()) for n in names if n.casefold() in folded), None)
