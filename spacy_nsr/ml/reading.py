"""How an encoder reads tokens: in which sequences, with which marks, and with what surroundings."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..batch import Tokens
from ..segments import Flags, Indices, changes, cut, map_strings
from .modules.topic import surroundings

# A longer sentence is read in parts, so that text with no boundaries still fills many rows.
_MAX_SEQUENCE = 256
# Words in one pass of the network, which bounds the memory that prediction needs.
_MAX_PASS = 16384
_LINE_BREAK = re.compile("[\n\r\v\f\x85\u2028\u2029]")


@dataclass(frozen=True)
class Reading:
    words: Indices  # the tokens other than whitespace
    # For each word, bits: the start of a sentence, a line break and a tab before, the two after.
    marks: Indices
    reach: Indices  # [2, words]: the first and last word of each one's topic
    bounds: Indices  # [sequences + 1], among the words
    passes: list[tuple[int, int]]  # ranges of sequences

    @property
    def lengths(self) -> Indices:
        return self.bounds[1:] - self.bounds[:-1]

    def part(self, first: int, last: int) -> "Reading":
        """The sequences from `first` up to `last`. Topics end where they do."""
        if last - first == len(self.bounds) - 1:
            return self
        start, end = self.bounds[[first, last]]
        reach = (self.reach[:, start:end] - start).clip(0, end - start - 1)
        bounds = self.bounds[first : last + 1] - start
        return Reading(self.words[start:end], self.marks[start:end], reach, bounds, [])

    def around(self, start: int, end: int) -> "Reading":
        """The part that decides the states of the tokens from `start` up to `end`."""
        first, last = self.words.searchsorted([start, end])
        if first == last:
            return self.part(0, 0)
        reached = self.reach[0, first], self.reach[1, last - 1]
        first, last = self.bounds.searchsorted(reached, side="right")
        return self.part(first - 1, last)


def plan_reading(tokens: Tokens, context: int, has_topic: bool, n_marks: int) -> Reading:
    words = (~tokens.is_space).nonzero()[0]
    starts, owners = changes(tokens.starts.cumsum()[words]), tokens.owners[words]
    marks = starts.astype(np.int64)
    if n_marks > 1 and len(words) < len(tokens):
        marks |= _layout_marks(tokens, words)
    lengths = sequence_lengths(starts, owners, context)
    bounds = np.concatenate([[0], lengths.cumsum()])
    # A topic ends at a cut, so passes divide between Docs if they can.
    choices = [changes(owners)[bounds[:-1]]] if has_topic and len(tokens.docs) > 1 else []
    passes = cut(lengths, _MAX_PASS, *choices)
    for first, _ in passes[1:]:
        owners[bounds[first] :] += 1
    return Reading(words, marks, surroundings(owners), bounds, passes)


def _layout_marks(tokens: Tokens, words: Indices) -> Indices:
    def kind(text: str) -> int:
        return 1 if _LINE_BREAK.search(text) else 2 if "\t" in text else 0

    spaces = tokens.is_space.nonzero()[0]
    gaps = np.zeros(len(words) + 1, dtype=np.int64)  # before each word
    kinds = map_strings(kind, tokens.orths[spaces], tokens.vocab.strings)
    np.bitwise_or.at(gaps, words.searchsorted(spaces), kinds)
    gaps[:-1][changes(tokens.owners[words])] = gaps[-1] = 0  # only what parts two words of a Doc
    return gaps[:-1] << 1 | gaps[1:] << 3


def sequence_lengths(starts: Flags, owners: Indices, context: int) -> Indices:
    """Divide words, given their sentence starts and Docs, into the sequences that are read."""
    firsts = starts.nonzero()[0]
    sizes = [end - start for start, end in pairwise([*firsts.tolist(), len(starts)])]
    lengths: list[int] = []
    open_owner = None  # the Doc whose next sentence may join the last sequence
    for size, owner in zip(sizes, owners[firsts].tolist(), strict=True):
        if owner == open_owner and lengths[-1] + size <= context:
            lengths[-1] += size
        else:
            parts = -(-size // max(_MAX_SEQUENCE, context))
            lengths += [(size + part) // parts for part in range(parts)]
        open_owner = owner
    return np.array(lengths, dtype=np.int64)
