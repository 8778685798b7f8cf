"""The rows above the data: titles and a header."""

import re
from collections.abc import Collection
from itertools import takewhile

from ..errors import RowError, notice, quote
from ..options import ReadOptions
from ..tags import UNTYPED, looks_like_tag
from .layout import Layout, cell_at
from .rows import Dialect, Row

MAX_PREAMBLE = 10  # rows
_HEADINGS = {
    "token": r"(token|word|form|wordform|orth)s?(text)?|text|surface",
    "tag": r"(ner?|entity|ent|bio|iob2?|gold)?(tag|label)s?|ner?(coarse\w*)?|entity|bio|iob2?",
    "sentence": r"(sentence|sent)(id|idx|index|no|nr|num|number)?",
    "document": r"(document|doc|file|article)(id|idx|index|no|nr|num|number|name)?",
}


class Preamble:
    """Sorts a file's first rows into titles, a header and data.

    A header with the usual names is found at once, and helps to infer the layout. Anything else
    shows only under the layout, as rows that are nothing like data. It is skipped with a notice.
    """

    def __init__(self, name: str, rows: list[Row], dialect: Dialect, options: ReadOptions) -> None:
        self._name, self._dialect, self._options = name, dialect, options
        self.rows = rows
        self.header: list[str] = []
        self.first_line = 1
        if options.header is not False:
            self._find_named_header()

    @property
    def first_sure_line(self) -> int:
        """The line from which on the rows are data, whatever the layout turns out to be."""
        tagged = (row.number for row in self.rows[:MAX_PREAMBLE] if _has_tag(row))
        return self.first_line if self.header else next(tagged, self.first_line)

    def skip_foreign_rows(self, layout: Layout, tags: Collection[str]) -> None:
        """Skip titles and a header with unusual names. `tags` are the values of the tag column."""
        first_cells = (cell_at(row.cells, layout.tag or 0) for row in self.rows[1:MAX_PREAMBLE])
        if layout.tags.style == "bare":
            tags = {*tags, *filter(str.isupper, first_cells)}
        foreign = list(takewhile(lambda row: _is_foreign(row, layout, tags), self.rows))
        if self.header or len(foreign) >= min(len(self.rows), MAX_PREAMBLE):
            return
        data = self.rows[len(foreign)]
        if layout.tags.style == "bare" and not foreign and self._options.header is None:
            self._query_lone_type(data, cell_at(data.cells, layout.tag or 0), tags)
        for row in foreign:
            if row is foreign[-1] and len(row.cells) == layout.width:
                if self._options.header is False:
                    return
                self.header = row.cells
                self._announce(row, "a header", "--no-header")
            else:
                # One word straight above the data may as well be a token that lost its tag.
                is_token = row.number + 1 == data.number and _is_word(row)
                if is_token or self._options.skip_lines is not None:
                    return
                self._announce(row, "a title", "--skip-lines 0")
            self.first_line = row.number + 1

    def _find_named_header(self) -> None:
        for i, row in enumerate(self.rows[:MAX_PREAMBLE]):
            if self._options.header or self._is_header(row):
                for title in self.rows[:i]:
                    self._announce(title, "a title", "--skip-lines 0")
                self.rows, self.first_line = self.rows[i + 1 :], row.number + 1
                self.header = [""] * _lacks_first_heading(row.cells, self.rows) + row.cells
                return
            if _has_tag(row) or self._options.skip_lines is not None:
                return

    def _is_header(self, row: Row) -> bool:
        options = vars(self._options)
        given = {str(options[name]).casefold() for name in options if name.endswith("_column")}
        if any(cell.casefold() in given - {"none"} and not is_position(cell) for cell in row.cells):
            return True
        roles = set(map(role_of_heading, row.cells)) - {None}
        widths = {len(other.cells) for other in self.rows if other is not row}
        fits = self._dialect.separator != " " or len(row.cells) in widths or not widths
        is_untagged_table = len(row.cells) > 1 and not any(map(_has_tag, self.rows))
        # Below a row of its own shape, a lone "text" or "word" is just a word.
        above = {len(other.cells) for other in self.rows if other.number < row.number}
        is_named = len(roles) > 1 or (
            "token" in roles and is_untagged_table and len(row.cells) not in above
        )
        return is_named and fits and not _has_tag(row)

    def _query_lone_type(self, row: Row, cell: str, tags: Collection[str]) -> None:
        if cell not in tags and cell != cell.upper() and not looks_like_tag(cell):
            notice(
                f"{self._name}:{row.number}: read {quote(row.text)} as a token of the type "
                f"{cell!r}. If it is a header, give --header."
            )

    def _announce(self, row: Row, what: str, flag: str) -> None:
        notice(
            f"{self._name}:{row.number}: skipped {quote(row.text)} as {what}. "
            f"If it is data, give {flag}."
        )


def role_of_heading(heading: str) -> str | None:
    """What a column with this heading holds: `token`, `tag`, `sentence` or `document`."""
    name = re.sub(r"[\W_]", "", heading.lower())
    return next((role for role, pattern in _HEADINGS.items() if re.fullmatch(pattern, name)), None)


def is_position(choice: str) -> bool:
    """Whether a column is named by its number."""
    return re.fullmatch(r"-?[0-9]{1,9}", choice) is not None


def _is_foreign(row: Row, layout: Layout, tags: Collection[str]) -> bool:
    """Whether a row is no data at all, as opposed to good data or data with a fault."""
    assert layout.tag is not None
    cell = cell_at(row.cells, layout.tag)
    try:
        _, tag = layout.read(layout.fit(row.cells))
    except RowError:
        types = {known[2:] for known in tags} - {""}
        is_near_tag = UNTYPED.fullmatch(cell[:2]) or cell in ("0", *types)
        return not (is_near_tag or cell[1:] in types or looks_like_tag(row.cells[-1]))
    # Any word passes for a bare type, but a heading stands out from types in capitals.
    in_capitals = len(tags) > 2 and all(known.isupper() for known in tags)
    stands_out = role_of_heading(cell) == "tag" or (in_capitals and not tag.label.isupper())
    return layout.tags.style == "bare" and bool(tag.label) and cell not in tags and stands_out


def _lacks_first_heading(header: list[str], rows: list[Row]) -> bool:
    """Whether the rows start with a cell that the header omits, as R writes its row names."""
    if not rows or any(len(row.cells) != len(header) + 1 for row in rows):
        return False
    tagged = [sum(looks_like_tag(row.cells[i]) for row in rows) for i in range(len(header) + 1)]
    return any(
        role_of_heading(name) == "tag" and tagged[i + 1] > tagged[i]
        for i, name in enumerate(header)
    )


def _has_tag(row: Row) -> bool:
    return any(map(looks_like_tag, row.cells))


def _is_word(row: Row) -> bool:
    return len(row.cells) == 1 and " " not in row.cells[0] and not row.text.startswith("sep=")
