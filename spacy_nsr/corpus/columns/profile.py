"""What each column of a file holds, gathered in one pass and in bounded memory."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

from spacy.parts_of_speech import IDS as UNIVERSAL_POS

from ..entry import UNSPACED
from ..tags import FILLERS, OUTSIDE_CELLS, PREFIXED, UNTYPED, key_values, looks_like_tag

MAX_VALUES = 2_000  # A column with more distinct values is free text, and is counted no further.
_MAX_COLUMNS = 100
_CHUNK_TYPES = re.compile("[NVPA]P|[NVP]C|ADJP|ADVP|SBAR|PRT|CONJP|INTJ|LST|UCP")
_POS = re.compile(
    r"NNP?S?|VB[DGNPZ]?|JJ[RS]?|RB[RS]?|PRP\$?|WP\$?|CC|CD|DT|EX|FW|IN|LS|MD|PDT|POS|RP|TO|UH"
    r"|WDT|WRB|-[LR]RB-|[NV]|Adj|Adv|Art|Conj|Det|Noun|Num|Prep|Pron|Punc|Verb"
)
_UNSPACED_PHRASE = re.compile(UNSPACED.pattern + ".{4}")
_TAG_KEYS = ("name", "ne", "ner", "entity", "ent", "tag", "label", "")


@dataclass
class Column:
    """One column's values, and how they change from row to row."""

    values: Counter[str] = field(default_factory=Counter)
    rows: int = 0
    changes: int = 0  # rows whose value is filled in and differs from the last such value
    changes_in_sentences: int = 0  # those with no blank line before them
    steps: int = 0  # rows whose value is one more than the last
    last: str = ""

    def add(self, cells: tuple[str, ...], after_blank: list[bool]) -> None:
        if len(self.values) >= MAX_VALUES:
            return
        self.values.update(cells)
        self.rows += len(cells)
        last = self.last
        for cell, blank in zip(cells, after_blank, strict=True):
            if cell and cell != last:
                if last:
                    self.changes += 1
                    self.changes_in_sentences += not blank
                    self.steps += _is_number(last) and cell == str(int(last) + 1)
                last = cell
        self.last = last

    def share(self, test: Callable[[str], object]) -> float:
        """The share of the filled cells that pass a test."""
        total = self.filled.total()
        return sum(n for cell, n in self.filled.items() if test(cell)) / total if total else 0.0

    @cached_property
    def filled(self) -> Counter[str]:
        return Counter({cell: n for cell, n in self.values.items() if cell.strip() not in FILLERS})

    @cached_property
    def outside_share(self) -> float:
        return self.share(lambda cell: cell.strip() in OUTSIDE_CELLS)

    @cached_property
    def typed_share(self) -> float:
        return self.share(PREFIXED.fullmatch)

    @cached_property
    def untyped_share(self) -> float:
        return self.share(UNTYPED.fullmatch)

    @cached_property
    def tag_share(self) -> float:
        zeros = self.share("0".__eq__) if self.typed_share else 0.0  # a slip for O
        return self.outside_share + self.typed_share + self.untyped_share + zeros

    @property
    def holds_entities(self) -> bool:
        """Whether this has typed tags, or bare types among its `O`s."""
        return self.typed_share > 0 or (0.5 <= self.outside_share < 1 and not self.untyped_share)

    @property
    def holds_chunks(self) -> bool:
        chunks = self.share(
            lambda cell: PREFIXED.fullmatch(cell) and _CHUNK_TYPES.fullmatch(cell[2:])
        )
        return 2 * chunks > self.typed_share

    @property
    def holds_words(self) -> bool:
        """False for fillers, ids, offsets, parts of speech and `key=value` pairs."""
        return (
            2 * self.filled.total() >= self.rows > 0
            and self.share(_has_digit) < 1
            and not self.holds_runs
            and not self.holds_pos
            and self.share(lambda cell: re.match(r"\w+=.", cell)) <= 0.5
        )

    @property
    def holds_texts(self) -> bool:
        phrases = self.share(lambda cell: " " in cell or _UNSPACED_PHRASE.search(cell))
        return phrases > 0.2 and not self.holds_runs  # of ids such as "Sentence: 7"

    def lemmatises(self, other: "Column") -> bool:
        """Whether this holds, in lower case, much the same words as a column with capitals."""
        if self.share(str.istitle) or not other.share(str.istitle):
            return False
        return other.share(lambda cell: cell.lower() in self.values) >= 0.5

    @property
    def holds_pos(self) -> bool:
        pos = self.share(lambda cell: cell in UNIVERSAL_POS or _POS.fullmatch(cell))
        return pos > 0.7 * self.share(lambda cell: re.search(r"\w", cell))

    @property
    def holds_runs(self) -> bool:
        """Whether this is an id that stays the same, or empty, over several rows."""
        is_id = self.share(_has_digit) == 1 or len(self.filled) == self.changes + 1
        is_id = is_id and not self.holds_pos
        return is_id and self.changes > 0 and 4 * (self.changes + 1) <= 3 * self.rows

    @property
    def counts_tokens(self) -> bool:
        """Whether this counts up by one, starting again from 0 or 1 if at all."""
        starts = self.values["0"] or self.values["1"]
        return self.share(_is_number) > 0.5 and self.steps > 0 and self.steps + starts >= self.rows

    @property
    def restarts(self) -> bool:
        """Whether this counts the tokens of each sentence."""
        return self.counts_tokens and self.steps < self.changes

    @property
    def run_length(self) -> float:
        """The mean number of rows from one new id, or one restart, to the next."""
        return self.rows / (1 + self.changes - (self.steps if self.restarts else 0))

    @property
    def is_conllu_id(self) -> bool:
        """Whether this holds word numbers, and perhaps ranges (3-4) and empty nodes (3.1)."""
        return self.share(_is_number) > 0.5 and self.values["1"] > 0

    @cached_property
    def keyed_tags(self) -> dict[str, Counter[str]]:
        """For a MISC column, the values of each key that holds tags."""
        found: dict[str, Counter[str]] = {}
        pairs = self.share(lambda cell: "=" in cell[1:-1])
        if pairs and pairs + self.tag_share > 0.8:
            for cell, n in self.filled.items():
                for key, value in key_values(cell):
                    found.setdefault(key, Counter())[value] += n
        return {key: values for key, values in found.items() if _are_tags(key, values)}


def _are_tags(key: str, values: Counter[str]) -> bool:
    tags = sum(n for value, n in values.items() if looks_like_tag(value))
    if key.lower() in _TAG_KEYS:
        return tags > 0
    return tags == values.total() and any(value[:2] in ("B-", "I-") for value in values)


def _has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None


def _is_number(cell: str) -> bool:
    return len(cell) < 19 and cell.isdecimal()


@dataclass
class Profile:
    """The columns of a file, and the marks between its rows."""

    columns: list[Column] = field(default_factory=list)
    has_docstart: bool = False
    rows: int = 0
    sentence_breaks: int = 0
    _pending: list[list[str]] = field(default_factory=list)
    _after_blank: list[bool] = field(default_factory=list)

    def add(self, cells: list[str], after_blank: bool) -> None:
        self._pending.append(cells[:_MAX_COLUMNS])
        self._after_blank.append(after_blank)
        self.rows += 1
        self.sentence_breaks += after_blank
        if len(self._pending) == 1_000:
            self.flush()

    def flush(self) -> None:
        for i, cells in enumerate(zip_longest(*self._pending, fillvalue="")):
            if i == len(self.columns):
                self.columns.append(Column())
            self.columns[i].add(cells, self._after_blank)
        self._pending, self._after_blank = [], []
