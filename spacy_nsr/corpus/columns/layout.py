"""Which column holds what, and how one row is read under that layout."""

import re
from dataclasses import dataclass, field

from ..errors import RowError, quote
from ..options import SEPARATORS
from ..tags import UNKNOWN, UNKNOWN_CELLS, Tag, TagReader, looks_like_tag
from .rows import Dialect, Row

END_OF_SENTENCE = re.compile(r"(?:^|\|)EndOfSentence(?:$|\|)")
_LABEL_WORD = re.compile(r"[^\W\d_]+(?:[-/'][^\W\d_]+)*|&")


@dataclass(frozen=True)
class Layout:
    """The reading of a column file. Columns are counted from 0."""

    dialect: Dialect
    width: int
    token: int
    tag: int | None
    tags: TagReader
    sentence: int | None = None
    # How that column marks sentences: an "id" that changes, an "end" flag, or a token "count".
    sentence_mark: str = "id"
    blank_ends_sentence: bool = True
    document: int | None = None
    other_layers: list[int] = field(default_factory=list)
    seen_tags: frozenset[str] = frozenset()
    has_word_ids: bool = False
    header: list[str] = field(default_factory=list)
    first_line: int = 1

    def fit(self, cells: list[str]) -> list[str]:
        """The cells in their columns, where a token or a label holds the separator."""
        surplus, separator = len(cells) - self.width, self.dialect.separator
        if surplus <= 0 or separator == "\t" or self.tag is None or self.tag >= self.width:
            return cells
        tag, last = cells[self.tag], self.width - 1
        if self.token < self.tag and self._is_tag(shifted := cells[self.tag + surplus]):
            if not self._is_tag(tag):
                return self._join(cells, self.token, surplus)
            if separator == " " and self.tag == last and tag == "O" != shifted:
                raise self._misfit(cells)
        elif self.tags.style == "bare" and not self._is_tag(tag):
            raise self._misfit(cells)
        elif separator == " " and self.token == last:
            return self._join(cells, last, surplus)
        elif separator == " " and self.tag == last and not all(map(self._is_tag, cells[last:])):
            is_label = self.tags.style == "prefixed" and len(tag) > 2 and self._is_tag(tag)
            if not (is_label and all(map(_LABEL_WORD.fullmatch, cells[self.width :]))):
                raise self._misfit(cells)
            return self._join(cells, last, surplus)
        return cells

    def read(self, cells: list[str]) -> tuple[str, Tag]:
        """The token and the tag of a fitted row."""
        token = cell_at(cells, self.token)
        tag = "" if self.tag is None else cell_at(cells, self.tag)
        if self.dialect.separator == " " and len(cells) < self.width:
            # With no empty cells to show the gap, those after it have moved left.
            if looks_like_tag(token) and (len(token) > 1 or len(cells) == 1):
                token, tag = "", token
            elif not tag and len(cells) > 1 and self._is_tag(cells[-1]):
                raise self._misfit(cells)
        if not token:
            has = f"a tag ({quote(tag)}) but " if tag else ""
            raise RowError(f"the row has {has}no token. Add the token or delete the row.")
        if self.tag is None:
            return token, UNKNOWN
        if not tag.strip() and self.tags.key is None:
            raise RowError(
                f"the token {quote(token)} has no tag in column {self.tag + 1}. "
                "Write O outside entities, or _ where the tag is unknown."
            )
        return token, self.tags.read(tag)

    def is_data(self, row: Row, in_sentence: bool) -> bool:
        """Whether a line that starts with # is a row and not a comment."""
        by_tabs = self.dialect.separator == "\t"
        fits = len(row.cells) == self.width
        if self.tag is None:
            return fits and self.token == 0 and not row.cells[0].startswith("# ")
        if not fits and not by_tabs:
            surplus = row.cells[self.width :]
            labelled = row.cells[0] != "#" and len(cell_at(row.cells, self.tag)) > 2
            if not (labelled or in_sentence or all(map(looks_like_tag, surplus))):
                return False
        tag = cell_at(row.cells, self.tag)
        is_hashtag = row.cells[0] != "#" and not row.cells[0].startswith("# ")
        is_type = self.tags.style == "bare" and tag.isupper() and (is_hashtag or by_tabs)
        if self._is_tag(tag) or is_type:
            return True
        # Amid a sentence a row with a bad tag is likelier than a comment, and must be reported.
        return fits and self.token == 0 and is_hashtag and (by_tabs or in_sentence)

    def describe(self) -> list[str]:
        """The separator, and then what the columns hold."""
        names = {character: name for name, character in SEPARATORS.items()}
        separator = names.get(self.dialect.separator, repr(self.dialect.separator))
        parts = [f"{separator}-separated", f"tokens in column {self.token + 1}"]
        tags = "no tags" if self.tag is None else f"tags in column {self.tag + 1}"
        if self.tags.key:
            tags += f" as {self.tags.key}="
        if self.other_layers:
            tags += f" (not {', '.join(str(column + 1) for column in self.other_layers)})"
        parts.append(tags)
        if self.sentence is not None:
            parts.append(f"sentences from column {self.sentence + 1}")
        if self.document is not None:
            parts.append(f"documents from column {self.document + 1}")
        if self.header:
            parts.append("a header row")
        return parts

    def _is_tag(self, cell: str) -> bool:
        if self.tags.key is not None:
            return cell == "_" or "=" in cell or looks_like_tag(cell)
        return looks_like_tag(cell) or cell in UNKNOWN_CELLS or cell in self.seen_tags

    def _join(self, cells: list[str], column: int, surplus: int) -> list[str]:
        end = column + surplus + 1
        return [*cells[:column], self.dialect.separator.join(cells[column:end]), *cells[end:]]

    def _misfit(self, cells: list[str]) -> RowError:
        return RowError(
            f"the row {quote(' '.join(cells))} has {len(cells)} columns where others have "
            f"{self.width}. Correct it, or separate the columns with tabs."
        )


def cell_at(cells: list[str], column: int) -> str:
    """A row's cell, or `""` where the row ends before it."""
    return cells[column] if column < len(cells) else ""
