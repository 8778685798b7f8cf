"""The sheets of an Excel workbook, each as the tab-separated file that it would be saved as."""

import csv
import datetime
import io
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ..errors import CorpusError, count, notice
from ..source import MAX_LINE, Source
from ..tags import looks_like_tag

_MAX_ROWS = 1_048_576  # Excel's own limit
_MAX_COLUMNS = 1_000


class Sheet(Source):
    head, start, encoding, _is_guess = b"", "", "Excel workbook", False

    def __init__(self, workbook: Source, name: str, rows: Iterable[list[str]]) -> None:
        self.path, self.name = workbook.path, name
        self._rows: list[tuple[str, int]] = []
        self.filled = self.tagged = self.width = size = 0
        for cells in rows:
            line = io.StringIO()
            csv.writer(line, csv.excel_tab).writerow(cells if any(cells) else [])
            self._rows.append((line.getvalue()[:-2], len(cells)))
            self.filled += any(cells)
            self.width = max(self.width, len(cells))
            self.tagged += any(looks_like_tag(cell.strip().partition(" ")[0]) for cell in cells)
            workbook.check_size(size := size + line.tell())

    def lines(
        self, limit: int = MAX_LINE, last_pass: bool = False, checked: bool = True
    ) -> Iterator[tuple[int, str]]:
        for number, (line, width) in enumerate(self._rows, 1):
            yield number, line + "\t" * (self.width - width if line else 0) + "\r\n"


def read_sheets(source: Source, gold: bool) -> list[Sheet]:
    """The sheets that are not empty. For gold, only those with tags or else the longest."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles, which are not read
        try:
            sheets = [sheet for sheet in _load(source) if sheet.filled]
        except CorpusError:
            raise
        except Exception as error:  # Damage shows as errors of many kinds.
            raise CorpusError(
                f"{source.name}: the workbook is damaged or cut short ({str(error)!r}). "
                "Save it again as .xlsx or as CSV."
            ) from error
    chosen = [sheet for sheet in sheets if not gold or 2 * sheet.tagged >= sheet.filled]
    chosen = chosen or sorted(sheets, key=lambda sheet: -sheet.filled)[:1]
    for sheet in sheets:
        if sheet not in chosen:
            notice(f"{sheet.name}: skipped, as it has no tags. To read it, save it by itself.")
    return chosen


def _load(source: Source) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    typed, stored = (load_workbook(source.seekable, True, data_only=only) for only in (False, True))
    for sheet in typed.worksheets:
        name = f"{source.name}[{sheet.title}]" if len(typed.worksheets) > 1 else source.name
        yield Sheet(source, name, _texts(source, name, sheet, stored[sheet.title]))


def _texts(source: Source, name: str, typed: Any, stored: Any) -> Iterator[list[str]]:
    """A formula gives its stored result or, if it was never calculated, what was typed."""
    from openpyxl.utils.escape import unescape

    # XlsxWriter stores 0 for every formula, and asks Excel to calculate them.
    is_stale = b'fullCalcOnLoad="1"' in source.members["xl/workbook.xml"].read_bytes()
    results, uncalculated = enumerate(_rows(source, name, stored), 1), []
    for number, cells in enumerate(_rows(source, name, typed), 1):
        values = [cell.value for cell in cells]
        while values and values[-1] is None:
            values.pop()
        if formulas := [i for i in range(len(values)) if cells[i].data_type == "f"]:
            row = next(row for other, row in results if other == number)
            for i in formulas:
                if row[i].data_type == "n" and row[i].value in (None, 0 if is_stale else None):
                    uncalculated.append(number)
                else:
                    values[i] = row[i].value
        yield [unescape(_as_text(value)) for value in values]
    if uncalculated:
        notice(
            f"{name}:{uncalculated[0]}: {count(len(uncalculated), 'formula')} with no stored "
            "result, read as typed. To read results, open the workbook in Excel and save it."
        )


def _rows(source: Source, name: str, sheet: Any) -> Iterator[Any]:
    from openpyxl.cell.read_only import EMPTY_CELL

    sheet.reset_dimensions()  # Some programs state a wrong size.
    size = 0
    for number, row in enumerate(islice(sheet.rows, _MAX_ROWS), 1):
        source.check_size(size := size + len(row))
        if len(row) > _MAX_COLUMNS:  # A stray format in the last column pads a row to 16,384.
            rest, row = row[_MAX_COLUMNS:-1], (*row[:_MAX_COLUMNS], row[-1])
            is_blank = rest.count(EMPTY_CELL) == len(rest) or all(c.value is None for c in rest)
            if not is_blank or row[-1].value is not None:
                raise CorpusError(
                    f"{name}:{number}: the row has over {_MAX_COLUMNS:,} columns. Delete the rest."
                )
        yield row


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as Excel keeps
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
