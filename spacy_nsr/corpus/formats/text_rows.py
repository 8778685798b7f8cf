"""A table of texts to annotate: a header, and a document in each row."""

from collections.abc import Iterator

from ..columns.inference import holds_tokens
from ..columns.profile import Profile
from ..entry import Entry
from ..errors import CorpusError
from ..input import Input


def is_mine(file: Input) -> bool:
    if file.gold or not (table := file.table) or file.options.token_column:
        return False
    rows = [cells for cells in table.sample if any(map(str.strip, cells))]
    if file.named_format != "columns":  # Prose, too, may have "text" between two commas.
        fitting = sum(len(cells) == len(table.header) for cells in rows)
        if table.has_title or len(table.header) < 2 or 10 * fitting <= 9 * len(rows):
            return False
    # The tokens of a column file may be headed `text` too.
    profile = Profile()
    for cells in rows:
        profile.add([cell.strip() for cell in cells], after_blank=False)
    profile.flush()
    return bool(file.options.text_key) or not holds_tokens(profile.columns, table.header)


def read(file: Input) -> Iterator[Entry]:
    table = file.table
    if not table:
        raise CorpusError(
            f"{file.source.name}:1: found no header with a column 'text'. "
            "Add one, or name the column with --text-key."
        )

    def entry(place: str, cells: list[str]) -> Entry:
        text = table.cell(cells, table.text_column)
        return Entry(place, text, fields=table.fields(cells, table.text_column))

    yield from file.each(table.rows(), entry)
    file.reading = f"{file.source.encoding}, a table, texts in column {table.text_column + 1}"
