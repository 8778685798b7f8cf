"""A table with a sentence in one cell and its tags in another, both parted by spaces."""

import re
from collections.abc import Iterator

from ..columns.layout import cell_at
from ..containers.table import Table
from ..entry import Entry
from ..input import Input
from ..tagging import Tagging
from ..tags import looks_like_tag

_HEADINGS = ("labels", "tags", "ner_tags", "word_labels", "ner", "label", "tag")
_WORD = re.compile(r"[^ \t\r\n]+")


def is_mine(file: Input) -> bool:
    return file.table is not None and _tag_column(file, file.table) is not None


def read(file: Input) -> Iterator[Entry]:
    table = file.table
    assert table
    column = _tag_column(file, table)
    assert column is not None
    rows = table.rows(last_pass=False) if file.gold else ()
    tagging = Tagging.of_cells(file, (tag for _, cells in rows for tag in _split(cells, column)))

    def entry(place: str, cells: list[str]) -> Entry:
        text, tags = table.cell(cells, table.text_column), _split(cells, column)
        result = tagging.sentence(place, _words(text, len(tags)), tags if file.gold else None)
        result.fields = table.fields(cells, table.text_column, column)
        return result

    yield from file.each(table.rows(), entry)
    tagging.finish()
    file.reading = f"{file.source.encoding}, a sentence a row in column {table.text_column + 1}"
    file.reading += f", tags in column {column + 1}, {tagging.describe()}" if file.gold else ""


def _tag_column(file: Input, table: Table) -> int | None:
    """A column with several tags in a cell. With one, the rows are tokens."""
    chosen, rows = file.options.tag_column, [cells for cells in table.sample if any(cells)]
    if chosen is None:
        columns = [table.column(heading) for heading in _HEADINGS]
    else:
        width = len(table.header)
        columns = [i for i in range(width) if str(chosen) in (str(i + 1), str(i - width))]
        columns.append(table.column(str(chosen)))
    for column in columns:
        if column is not None:
            lists = [cells for cells in rows if _is_tag_list(_split(cells, column))]
            agree = (len(_split(c, column)) == len(_split(c, table.text_column)) for c in lists)
            if any(agree) or 2 * len(lists) > len(rows):
                return column
    return None


def _is_tag_list(tags: list[str]) -> bool:
    return len(tags) > 1 and (
        "O" in tags or all(map(looks_like_tag, tags)) or all(map(str.isdecimal, tags))
    )


def _split(cells: list[str], column: int) -> list[str]:
    return cell_at(cells, column).split()


def _words(text: str, tags: int) -> list[str]:
    """A no-break space may part two words or lie within one. The number of tags tells."""
    return words if len(words := text.split()) == tags else _WORD.findall(text)
