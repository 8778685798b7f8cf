"""A table of texts to annotate: a header, and a document in each row."""

from collections.abc import Iterator

from ..columns.layout import cell_at
from ..columns.preamble import role_of_heading
from ..containers.table import Table
from ..entry import UNSPACED, Entry
from ..errors import CorpusError
from ..input import Input
from ..tags import looks_like_tag


def is_mine(file: Input) -> bool:
    if file.gold or not (table := file.table) or file.options.token_column:
        return False
    rows = [cells for cells in table.sample if any(map(str.strip, cells))]
    if file.named_format != "columns":  # Prose, too, may have "text" between two commas.
        fitting = sum(len(cells) == len(table.header) for cells in rows)
        if table.has_title or len(table.header) < 2 or 10 * fitting <= 9 * len(rows):
            return False
    return not _holds_tokens(table, rows)


def read(file: Input) -> Iterator[Entry]:
    table = file.table
    if not table:
        raise CorpusError(
            f"{file.source.name}:1: found no header with a column 'text'. "
            "Add one, or name the column with --text-key."
        )

    def entry(place: str, cells: list[str]) -> Entry:
        named = enumerate(zip(table.header, cells, strict=False))
        fields = {name: cell for i, (name, cell) in named if name and i != table.text_column}
        return Entry(place, table.cell(cells, table.text_column), fields=fields)

    yield from file.each(table.rows(), entry)
    file.reading = f"{file.source.encoding}, a table, texts in column {table.text_column + 1}"


def _holds_tokens(table: Table, rows: list[list[str]]) -> bool:
    """Whether this is a column file, whose tokens may be headed `text` too."""
    others = [i for i in range(len(table.header)) if i != table.text_column]
    roles = {role_of_heading(table.header[i]) for i in others}
    texts = [cell_at(cells, table.text_column).strip() for cells in rows]
    if "token" in roles and table.header[table.text_column].lower() == "sentence":
        return True
    long = sum(" " in text or (len(text) > 4 and bool(UNSPACED.search(text))) for text in texts)
    if 5 * long > len(texts):
        return False
    tagged = (sum(looks_like_tag(cell_at(cells, i)) for cells in rows) for i in others)
    has_breaks = not all(any(cells) for cells in table.sample[: len(rows)])
    return (
        2 * max(tagged, default=0) > len(rows)
        or bool(roles & {"token", "sentence"})
        or table.has_title
        or has_breaks
        or any(text in (".", ",", "。") for text in texts)
    )
