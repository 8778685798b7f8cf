"""The sheets of an Excel workbook, each as the tab-separated file that it would be saved as."""

import csv
import datetime
import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ..errors import CorpusError, notice
from ..source import MAX_LINE, Source
from ..tags import looks_like_tag

_MAX_ROWS = 1_048_576  # Excel's own limit


class Sheet(Source):
    head, start, encoding = b"", "", "Excel workbook"

    def __init__(self, workbook: Source, title: str, rows: Iterable[Iterable[Any]]) -> None:
        self.path, self.name, self.title = workbook.path, workbook.name, title
        self._rows: list[str] = []
        self.filled = self.tagged = size = 0
        for row in islice(rows, _MAX_ROWS):
            cells = [_as_text(value) for value in row]
            line = io.StringIO()
            csv.writer(line, csv.excel_tab).writerow(cells if any(cells) else [])
            self._rows.append(line.getvalue())
            self.filled += any(cells)
            self.tagged += any(looks_like_tag(cell.strip().partition(" ")[0]) for cell in cells)
            workbook.check_size(size := size + line.tell())

    def lines(self, limit: int = MAX_LINE, last_pass: bool = False) -> Iterator[tuple[int, str]]:
        return enumerate(self._rows, 1)


def is_workbook(source: Source) -> bool:
    if not source.head.startswith(b"PK\x03\x04"):
        return False
    with source.open_seekable() as file:
        try:
            parts = zipfile.ZipFile(file).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            return source.path.suffix.lower() == ".xlsx"
    if not any(part.filename.startswith("xl/") for part in parts):
        return False
    source.check_size(sum(part.file_size for part in parts))
    return True


def read_sheets(source: Source) -> list[Sheet]:
    """The sheets that have tags or, if none has, the longest."""
    sheets = _load(source)
    chosen = [sheet for sheet in sheets if 2 * sheet.tagged >= sheet.filled > 0]
    chosen = chosen or sorted(sheets, key=lambda sheet: -sheet.filled)[:1]
    for sheet in sheets:
        if len(sheets) > 1:
            sheet.name += f"[{sheet.title}]"
        if sheet.filled and sheet not in chosen:
            notice(f"{sheet.name}: skipped, as it has no tags. To read it, save it by itself.")
    return chosen


def _load(source: Source) -> list[Sheet]:
    import openpyxl  # Not at the top: spaCy imports this package for every pipeline.

    with source.open_seekable() as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of styles and extensions, which are not read
        try:
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()  # Some programs state a wrong size.
            return [Sheet(source, sheet.title, sheet.values) for sheet in sheets]
        except CorpusError:
            raise
        except Exception as error:  # Damage shows as errors of many kinds.
            raise CorpusError(
                f"{source.name}: the workbook is damaged or cut short ({error}). "
                "Save it again as .xlsx or as CSV."
            ) from error


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as Excel keeps
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
