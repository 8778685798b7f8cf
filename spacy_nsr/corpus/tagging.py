"""Tokens with tags as entries, for all forms that have a tag for each token."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress, pairwise

from .docs import TokenSpan
from .entry import UNSURE, Entry, Tokens
from .errors import CorpusError, RowError, count, notice, quote
from .input import Input
from .tags import OUTSIDE_CELLS, UNKNOWN, EntityFinder, Tag, TagReader, is_class_number


class Tagging:
    """The tags of one file."""

    def __init__(self, file: Input, reader: TagReader) -> None:
        self._file, self._reader, self._finder = file, reader, EntityFinder()

    @classmethod
    def of_cells(cls, file: Input, cells: Iterable[str], names: Sequence[str] = ()) -> "Tagging":
        """`cells` are all the tags of the file, and `names` its own names for class numbers."""
        name, seen = file.source.name, Counter(cells)
        reader = TagReader.for_cells(seen, file.options, names)
        if not reader.names and seen and all(map(is_class_number, seen)):
            raise CorpusError(
                f"{name}: the tags are class numbers, and the file does not name them. List the "
                "tags in the order of their numbers, as in --tag-names O,B-PER,I-PER."
            )
        is_guess = reader.style == "bare" and not reader.scheme
        if is_guess and OUTSIDE_CELLS.isdisjoint([*seen, *reader.names]):
            raise CorpusError(
                f"{name}: {quote(list(seen))} do not look like entity tags, as none is O. Name "
                "the right field or column, or give --scheme bare if they are plain types."
            )
        return cls(file, reader)

    @property
    def scheme(self) -> str:
        return self._finder.scheme(self._reader)

    def describe(self) -> str:
        return "bare types" if self.scheme == "bare" else self.scheme.upper()

    def entry(
        self, place: str, tokens: Tokens, tags: list[Tag], lines: Sequence[int] | None = None
    ) -> Entry:
        spans = [TokenSpan(i, i + 1, UNSURE) for i, tag in enumerate(tags) if tag is UNKNOWN]
        for start, end in pairwise([*tokens.sentence_starts, len(tags)]):
            places = lines[start:end] if lines else [place] * (end - start)
            spans += self._finder.find(tags[start:end], places, start)
        return Entry(place, tokens.text, tokens.marks(spans), tokens, lines=lines)

    def read_tags(self, cells: Iterable[str]) -> list[Tag]:
        return [self._reader.read(cell) for cell in cells]

    def sentence(
        self,
        place: str,
        words: list[str],
        cells: list[str] | None,
        spaces: list[bool] | None = None,
    ) -> Entry:
        """A document of one sentence. With no `cells`, its tags are unknown."""
        for items, noun in (cells, "tag"), (spaces, "space"):
            if items is not None and len(items) != len(words):
                raise RowError(
                    f"it has {count(len(words), 'token')} but {count(len(items), noun)}. "
                    f"Give each token one {noun}."
                )
        tags = [UNKNOWN] * len(words) if cells is None else self.read_tags(cells)
        if "" in words:
            if any(tag.label for word, tag in zip(words, tags, strict=True) if not word):
                raise RowError("an empty token is part of an entity. Fill it in or delete it.")
            self._file.notices.add(place, "record", "with empty tokens, which are left out.")
        tokens = Tokens.of_words(list(filter(None, words)), [0])
        if spaces is not None:
            tokens = tokens._replace(spaces=list(map(bool, compress(spaces, words))))
        return self.entry(place, tokens, list(compress(tags, words)))

    def finish(self) -> None:
        """Tell of the entities that break the file's scheme."""
        for tally in self._finder.irregular(self.scheme):
            lacks = "opening" if tally is self._finder.unopened else "closing"
            is_line = isinstance(tally.first, int)
            place = f"{self._file.source.name}:{tally.first}" if is_line else tally.first
            notice(
                f"{place}: this entity lacks the {lacks} tag that {self.scheme.upper()} asks for "
                f"({tally.total:,} in all). It is kept, as in conlleval."
            )
