"""A CSV or TSV table whose header names a column of texts. A quoted cell may span lines."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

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
    quotes: bool = True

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
        if column >= len(cells) or any(map(str.strip, cells[len(self.header) :])):
            raise RowError(
                f"the row has {count(len(cells), 'cell')} and the header {len(self.header)}. "
                "Fill it in, or put quotes around a text that holds the separator or a line break."
            )
        return cells[column]

    def quotes_fit(self) -> bool:
        try:
            return all(True for _ in islice(self._read(last_pass=False), _SAMPLE))
        except CorpusError:
            return False

    def _read(self, last_pass: bool) -> Iterator[tuple[str, list[str]]]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        lines = islice(self.source.lines(last_pass=last_pass), self.header_line, None)
        reader = csv.reader(
            (line for _, line in lines),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.is_padded,
            strict=True,
        )
        while True:
            place = f"{self.source.name}:{self.header_line + reader.line_num + 1}"
            try:
                cells = next(reader, None)
            except csv.Error as error:
                raise CorpusError(
                    f"{place}: a quote is not closed properly in this row ({error}). "
                    'Write a quote inside a cell as "", or give --no-quotes.'
                ) from None
            if cells is None:
                return
            yield place, cells


def find_table(source: Source, options: ReadOptions) -> Table | None:
    if options.header is False:
        return None
    names = [options.text_key] if options.text_key else ["text", "sentence"]
    usual = ",;\t" if ".csv" in source.path.name.lower() else "\t,;"
    skipped, has_title = options.skip_lines or 0, False
    for number, line in islice(source.lines(), skipped, skipped + _MAX_TITLES):
        for separator in options.separator or usual:
            header = _headings(line, separator)
            if (column := _column(header, *names)) is None or any(map(looks_like_tag, header)):
                continue
            is_padded = len(header) > 1 and line.count(f"{separator} ") >= len(header) - 1
            table = Table(source, header, number, has_title, column, separator, is_padded)
            # Many programs write TSV with no quoting, and a text may start with a quote.
            quotes = options.quotes
            if quotes is None:
                quotes = separator != "\t" or table.quotes_fit()
            return replace(table, quotes=quotes)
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
