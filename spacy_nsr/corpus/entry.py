"""The one record type that every form is read as."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

from spacy.tokens import Doc
from spacy.vocab import Vocab

from .docs import TokenSpan

UNSURE = ""  # the label of a stretch that is neither an entity nor known to be outside one


class Mark(NamedTuple):
    """A labelled stretch of text as the file gives it: unchecked, and in the file's units."""

    start: int
    end: int
    label: str
    surface: str | None = None  # what the file says that it covers
    place: str = ""  # where that differs from its entry's


class Tokens(NamedTuple):
    """A file's own tokens."""

    words: list[str]
    spaces: list[bool]
    sentence_starts: list[int]

    @property
    def text(self) -> str:
        pairs = zip(self.words, self.spaces, strict=True)
        return "".join(word + " " if space else word for word, space in pairs)

    def offsets(self) -> list[int]:
        """The first character of each token."""
        pairs = zip(self.words, self.spaces, strict=True)
        return list(accumulate((len(word) + space for word, space in pairs), initial=0))

    def marks(self, spans: Iterable[TokenSpan]) -> list[Mark]:
        offsets = self.offsets()
        return [Mark(offsets[i], offsets[j] - self.spaces[j - 1], label) for i, j, label in spans]

    def to_doc(self, vocab: Vocab) -> Doc:
        starts = set(self.sentence_starts)
        is_start: list[Any] = [i in starts for i in range(len(self.words))]
        return Doc(vocab, words=self.words, spaces=self.spaces, sent_starts=is_start)


@dataclass
class Entry:
    """One document of a file."""

    place: str
    text: str
    marks: Sequence[Mark] | None = None  # None if nobody annotated it, or its Doc holds them
    tokens: Tokens | Doc | None = None  # None leaves them to the pipeline's tokenizer
    is_complete: bool = True  # whether what has no mark is known to be outside all entities
    lines: Sequence[int] | None = None  # of each token; `place` is then the file alone
    fields: dict[str, Any] = field(default_factory=dict)  # what `annotate` passes on
    has_own_fields: bool = False  # whether these are the whole record, and need no "source"

    @property
    def first_place(self) -> str:
        return f"{self.place}:{self.lines[0]}" if self.lines else self.place
