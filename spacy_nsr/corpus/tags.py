"""Entity tags: what a cell means, and the entities that a sentence of tags spells."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .docs import TokenSpan
from .errors import RowError, count, quote
from .options import ReadOptions

OUTSIDE_CELLS = frozenset("Oo")
UNKNOWN_CELLS = frozenset("-_")
FILLERS = frozenset(["", "-", "_", "-X-", "--", "*"])
PREFIXED = re.compile(r"([BIESLUMbieslum])[-_\u2010\u2011\u2013]\s*(\S.*)", re.DOTALL)
SUFFIXED = re.compile(r"(.+)[-_]([BIES])")
UNTYPED = re.compile(r"([BIESLUMbieslum])[-_]?")
_SECOND_TAG = re.compile(r"[,;|+\s]\s*[BIESLUM][-_][^\W\d]|[,;|]\s*O$")
_LIST = re.compile(r"""\[['"{0-9].*\]""", re.DOTALL)  # as pandas and Label Studio write one
_CLASS_NUMBER = re.compile(r"(-?[0-9]{1,9})(\.0)?")
_PREFIXES = {
    "iob1": "BI",
    "iob2": "BI",
    "ioe": "IE",
    "bioes": "BIES",
    "bilou": "BILU",
    "bmes": "BMES",
}
_ROLES = {"L": "E", "U": "S", "M": "I"}


class Tag(NamedTuple):
    """A tag in BIOES terms. The role `?` is an unknown tag."""

    role: str
    label: str = ""


OUTSIDE, UNKNOWN = Tag("O"), Tag("?")


def is_class_number(cell: str) -> bool:
    return _CLASS_NUMBER.fullmatch(cell) is not None


def looks_like_tag(cell: str) -> bool:
    """Whether a cell is `O` or has a prefix and a type."""
    return cell in OUTSIDE_CELLS or PREFIXED.fullmatch(cell) is not None


def _tag_style(cells: Iterable[str]) -> str:
    """Whether these tags are `prefixed`, `suffixed` or `bare`."""
    tags = {cell.strip() for cell in cells} - OUTSIDE_CELLS - FILLERS - {"0"}
    marked = {tag for tag in tags if PREFIXED.fullmatch(tag) or UNTYPED.fullmatch(tag)}
    if marked == tags or any(tag[0] in "BIbi" for tag in marked):
        return "prefixed"
    if all(map(SUFFIXED.fullmatch, tags)) and any(tag[-1] in "BI" for tag in tags):
        return "suffixed"
    return "prefixed" if 2 * len(marked) > len(tags) else "bare"


@dataclass
class TagReader:
    """Turns the cells of a tag column into `Tag`s.

    `style` is `prefixed` (B-PER), `suffixed` (PER-B) or `bare` (PER). With `key`, the tag is one
    of the `key=value` pairs of a CoNLL-U MISC cell, and a cell without it stands for `absent`.
    With `names`, a cell may be the number of one of them.
    """

    style: str = "prefixed"
    scheme: str | None = None
    entity_type: str | None = None
    key: str | None = None
    absent: Tag = UNKNOWN
    names: Sequence[str] = ()
    prefixes: set[str] = field(default_factory=set)
    _known: dict[str, Tag] = field(default_factory=dict)

    @classmethod
    def for_cells(
        cls, cells: Iterable[str], options: ReadOptions, names: Sequence[str] = ()
    ) -> "TagReader":
        """A reader in the style of these cells, or of the names of their class numbers."""
        names = options.class_names or names
        tags = [cell for cell in cells if not (names and is_class_number(cell))]
        style = _tag_style(tags or names)
        if options.scheme == "bare":
            style = "bare"
        elif options.scheme and style == "bare":
            style = "prefixed"
        return cls(style, options.scheme, options.entity_type, names=names)

    def read(self, cell: str) -> Tag:
        if self.key is not None:
            values = [value for key, value in key_values(cell) if key == self.key]
            if not values:
                return self.absent
            cell = "|".join(values)
        if cell not in self._known:
            self._known[cell] = self._parse(cell.replace("\u200b", "").strip())
        return self._known[cell]

    def _parse(self, cell: str) -> Tag:
        if self.names and is_class_number(cell):
            number = int(float(cell))
            if number >= len(self.names):
                raise RowError(
                    f"the tag is number {number}, but there are {count(len(self.names), 'name')}. "
                    "List all the tags in --tag-names, from number 0."
                )
            cell = self.names[number] if number >= 0 else "-"  # -1 and -100 stand for no label.
        if cell in OUTSIDE_CELLS:
            return OUTSIDE
        if cell in UNKNOWN_CELLS:
            return UNKNOWN
        if _LIST.fullmatch(cell):
            raise RowError(
                f"the cell {quote(cell)} holds a list, and lists in cells are not read. "
                "Export the data as JSON, or write the tags with spaces between them."
            )
        if _SECOND_TAG.search(cell) or (self.style == "bare" and re.search("[,;|]", cell)):
            raise RowError(
                f"the cell {quote(cell)} holds more than one tag, and entities cannot overlap. "
                "Keep one tag, or put each layer in a column of its own."
            )
        if self.style == "bare":
            if self.scheme or (re.search(r"[^\W\d_]", cell) and not re.match(r"[BI]\W", cell)):
                return Tag("I", cell)
        elif self.style == "suffixed" and (match := SUFFIXED.fullmatch(cell)):
            return self._tag(cell, match[2], match[1])
        elif match := UNTYPED.fullmatch(cell):
            if self.entity_type is None:
                raise RowError(
                    f"the tag {quote(cell)} has no entity type. "
                    "Give one for all such tags with --entity-type."
                )
            return self._tag(cell, match[1], self.entity_type)
        elif match := PREFIXED.fullmatch(cell):
            return self._tag(cell, match[1], match[2])
        if cell == "0":
            raise RowError("the tag is the digit '0'. Write the letter O outside entities.")
        raise RowError(
            f"{quote(cell)} is not a tag such as O, B-PER or _ (unknown). Correct it, choose "
            "another column with --tag-column, or give --scheme bare if the tags are plain types."
        )

    def _tag(self, cell: str, prefix: str, label: str) -> Tag:
        prefix = prefix.upper()
        if self.scheme and prefix not in _PREFIXES[self.scheme]:
            raise RowError(
                f"the tag {quote(cell)} is not part of the scheme {self.scheme}. "
                "Correct it, or leave out --scheme."
            )
        self.prefixes.add(prefix)
        return Tag(_ROLES.get(prefix, prefix), label)


def key_values(cell: str) -> Iterable[tuple[str, str]]:
    """The pairs of a MISC cell. A tag that stands alone among them has the key `""`."""
    for piece in cell.split("|"):
        key, equals, value = piece.partition("=")
        if equals:
            yield key, value
        elif looks_like_tag(piece):
            yield "", piece


@dataclass
class Tally:
    """How often something occurred, and the line or place where it first did."""

    total: int = 0
    first: int | str = 0

    def add(self, place: int | str) -> None:
        self.total += 1
        self.first = self.first or place


@dataclass
class EntityFinder:
    """Finds entities as conlleval does, in any scheme, and notes how they opened and closed."""

    entities: int = 0
    unopened: Tally = field(default_factory=Tally)  # those that start with I or E
    unclosed: Tally = field(default_factory=Tally)  # those that end with B or I

    def find(
        self, tags: Sequence[Tag], places: Sequence[int | str], offset: int
    ) -> list[TokenSpan]:
        """The entities of one sentence, whose first token has the index `offset`."""
        spans = []
        start, label = 0, ""
        for i, tag in enumerate([*tags, OUTSIDE]):
            if label and (tag.label != label or tag.role in "BS"):
                spans.append(TokenSpan(offset + start, offset + i, label))
                self.unclosed.add(places[i - 1])
                label = ""
            if tag.label and not label:
                start, label = i, tag.label
                if tag.role in "IE":
                    self.unopened.add(places[i])
            if tag.role in "ES":
                spans.append(TokenSpan(offset + start, offset + i + 1, label))
                label = ""
        self.entities += len(spans)
        return spans

    def scheme(self, reader: TagReader) -> str:
        """The scheme that the tags so far follow."""
        if reader.scheme or reader.style == "bare":
            return reader.scheme or "bare"
        if reader.prefixes <= set("BI"):
            return "iob1" if 2 * self.unopened.total > self.entities else "iob2"
        fitting = (name for name, known in _PREFIXES.items() if reader.prefixes <= set(known))
        return next(fitting, "bioes")

    def irregular(self, scheme: str) -> list[Tally]:
        """The entities that break this scheme's rules."""
        if scheme in ("iob1", "ioe", "bare"):
            return []
        tallies = [self.unopened] if scheme == "iob2" else [self.unopened, self.unclosed]
        return [tally for tally in tallies if tally.total]
