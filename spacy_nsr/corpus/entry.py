"""The one record type that every form is read as."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..text import tokenizer
from .docs import TokenSpan
from .errors import SURROGATE, CorpusError

UNSPACED = re.compile(f"[{tokenizer.UNSPACED}]")
UNSURE = ""  # the label of a stretch that is neither an entity nor known to be outside one
_MAX_RUN, _MAX_EDGE = 1_000, 50  # characters
_LONG_RUN = re.compile(rf"(?<!\S)\S{{{_MAX_RUN + 1},}}")
_LONG_EDGE = re.compile(rf"[\W_]{{{_MAX_EDGE + 1}}}")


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

    @classmethod
    def of_words(cls, words: list[str], sentence_starts: list[int]) -> "Tokens":
        """Each word is followed by a space, unless most are of a script that has none."""
        spaces = [True] * len(words)
        unspaced = [not word.isascii() and bool(UNSPACED.search(word)) for word in words]
        if any(unspaced):
            # A lone Latin letter is no word: such files often give each character a row.
            pairs = zip(words, unspaced, strict=True)
            foreign = [len(word) > 1 and word[0].isalpha() and not own for word, own in pairs]
            if sum(unspaced) > sum(foreign):
                spaces = [left and right for left, right in pairwise([*foreign, False])]
        return cls(words, spaces, sentence_starts)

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

    def by_character(self) -> tuple["Tokens", list[int]]:
        """With Chinese words and the like cut as our tokenizer cuts them; and each piece's word."""
        words, spaces, owners = list[str](), list[bool](), list[int]()
        for i, (word, space) in enumerate(zip(self.words, self.spaces, strict=True)):
            pieces = tokenizer.by_character(word)
            words += pieces
            spaces += [False] * (len(pieces) - 1) + [space]
            owners += [i] * len(pieces)
        return Tokens(words, spaces, [bisect_left(owners, i) for i in self.sentence_starts]), owners

    def to_doc(self, vocab: Vocab) -> Doc:
        starts = set(self.sentence_starts)
        is_start: list[Any] = [i in starts for i in range(len(self.words))]
        return Doc(vocab, words=self.words, spaces=self.spaces, sent_starts=is_start)


def distinct(names: Sequence[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, where one that is taken or comes again is numbered: `note`, `note_2`."""
    used, given, numbers = set(taken), set(names), dict[str, int]()
    result = []
    for name in names:
        new = name
        while new in used or (new != name and new in given):
            numbers[name] = numbers.get(name, 1) + 1
            new = f"{name}_{numbers[name]}"
        used.add(new)
        result.append(new)
    return result


@dataclass
class Entry:
    """One document of a file."""

    place: str
    text: str
    marks: Sequence[Mark] | None = None  # None if nobody annotated it, or its Doc holds them
    tokens: Tokens | Doc | None = None  # None leaves them to the pipeline's tokenizer
    # Where yes-or-no answers made the marks: those with a no. All other tokens are then unknown.
    rejected: Sequence[Mark] | None = None
    can_say_empty: bool = True  # False where no marks may also mean that nobody looked
    key: Hashable = None  # shared by all passes over this text, in any file of the corpus
    rank: tuple[Any, ...] = ()  # of such passes, only the highest count
    lines: Sequence[int] | None = None  # of each token; `place` is then the file alone
    fields: dict[str, Any] = field(default_factory=dict)  # what `annotate` passes on
    has_own_fields: bool = False  # whether these are the whole record, and need no "source"

    def check_text(self, nlp: Language | Vocab) -> None:
        """Refuse a text that cannot be saved, or that would stall the tokenizer."""
        if half := SURROGATE.search(self.text):
            raise CorpusError(
                f"{self.first_place}: the text holds half of a UTF-16 pair, {half[0]!r}, at offset "
                f"{half.start()}. Remove it or complete it."
            )
        if isinstance(nlp, Language) and tokenizer.takes_linear_time(nlp.tokenizer):
            return
        # spaCy takes marks off the edges one by one, and searches the whole rest each time.
        for run in _LONG_RUN.finditer(self.text):
            if _LONG_EDGE.match(run[0]) or _LONG_EDGE.match(run[0][::-1]):
                raise CorpusError(
                    f"{self.first_place}: at offset {run.start()} the text has over "
                    f"{_MAX_RUN:,} characters with no space, and over {_MAX_EDGE} punctuation "
                    "marks at their edge, which would stall the tokenizer. Shorten that row."
                )

    @property
    def first_place(self) -> str:
        return f"{self.place}:{self.lines[0]}" if self.lines else self.place
