"""One file on its way through a form: its bytes, what they hold, and what to tell the user."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from spacy.vocab import Vocab

from .containers.json_values import JsonValues, is_json
from .containers.parquet import ParquetRows, is_parquet
from .containers.table import Table, find_table
from .containers.workbook import Sheet
from .entry import Entry
from .errors import CorpusError, Notices, RowError, refuse
from .files import format_of_name
from .options import ReadOptions
from .source import File, Source

Item = TypeVar("Item")


@dataclass
class Folder:
    """The files that are read together."""

    files: Sequence[File] = ()
    layer: str | None = None  # of WebAnno's layers, the one that holds the entities in all of them


@dataclass
class Input:
    source: Source
    options: ReadOptions
    vocab: Vocab
    gold: bool = True  # False where only the texts are wanted
    folder: Folder = field(default_factory=Folder)
    notices: Notices = field(default_factory=Notices)
    on_error: Callable[[CorpusError], None] = refuse  # gets each bad record
    reading: str = ""  # the form's account of how it read the file

    @property
    def named_format(self) -> str | None:
        """The format that the user gave, or else the one that the file's name suggests."""
        if isinstance(self.source, Sheet):
            return "columns"
        return self.options.input_format or format_of_name(self.source.path)

    @cached_property
    def first_row(self) -> str:
        """The first line that is neither blank nor a comment."""
        first = islice(self.source.lines(checked=False), self.options.skip_lines, 1_000)
        lines = (line for _, line in first)
        return next((line for line in lines if line.strip() and line[0] != "#"), "").strip("\r\n")

    @cached_property
    def values(self) -> JsonValues | ParquetRows:
        """The records of a file for which `holds_values` is true."""
        if is_parquet(self.source):
            return ParquetRows(self.source, as_json=not self.gold)
        return JsonValues(self.source)

    @cached_property
    def holds_values(self) -> bool:
        return self.named_format == "jsonl" or is_parquet(self.source) or is_json(self.source)

    @cached_property
    def objects(self) -> list[dict[str, Any]]:
        """Some records to tell a form by: all if they are in memory, or else the first few."""
        sample = self.values.sample if self.holds_values else []
        return [value for value in sample if isinstance(value, dict)]

    @cached_property
    def table(self) -> Table | None:
        """The file as a table, if it has a header with a column of texts."""
        return find_table(self.source, self.options)

    def each(
        self, items: Iterable[tuple[str, Item]], read: Callable[[str, Item], Entry | None]
    ) -> Iterator[Entry]:
        """Read each item with its place. A `RowError` spoils that item alone."""
        for place, item in items:
            try:
                entry = read(place, item)
            except RowError as error:
                self.on_error(CorpusError(f"{place}: {error}"))
            else:
                if entry:
                    yield entry

    def each_value(self, read: Callable[[str, Any], Entry | None]) -> Iterator[Entry]:
        return self.each(self.values.read(self.on_error), read)
