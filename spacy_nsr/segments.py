"""Where a Doc divides: into sentences, and into pieces of a bounded size."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spacy.attrs import IS_PUNCT, IS_SPACE, ORTH, SENT_START
from spacy.pipeline import Sentencizer
from spacy.strings import StringStore, get_string_id
from spacy.tokens import Doc

Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

_FULL_STOPS = np.sort(
    np.array([get_string_id(mark) for mark in Sentencizer.default_punct_chars], dtype=np.uint64)
)
SENTENCE_ATTRS = [ORTH, IS_PUNCT, IS_SPACE, SENT_START]


def sentence_starts(doc: Doc) -> Flags:
    """Flag each token that starts a sentence."""
    attrs = doc.to_array(SENTENCE_ATTRS).reshape(-1, len(SENTENCE_ATTRS))
    return find_sentence_starts(attrs, np.zeros(len(doc), dtype=np.int64), doc.vocab.strings)


def find_sentence_starts(attrs: np.ndarray, owners: Indices, strings: StringStore) -> Flags:
    """The same for the tokens of several Docs, given their `SENTENCE_ATTRS` and their Docs.

    Where a token's mark is unset, sentences end after full stops and at blank lines. A single line
    break is no boundary, since a name in wrapped text may hold one.
    """
    orths, is_punct, is_space, marks = attrs.T
    starts = (marks == 1) | changes(owners)
    if np.count_nonzero(marks) == len(marks):
        return starts
    ends = _FULL_STOPS.take(_FULL_STOPS.searchsorted(orths), mode="clip") == orths
    if len(spaces := is_space.nonzero()[0]):
        ends[spaces] = map_strings(lambda text: text.count("\n") > 1, orths[spaces], strings)
    if not np.count_nonzero(ends[:-1]):
        return starts
    # Closing quotes and brackets stay with the sentence that they follow.
    words = ((is_punct | is_space) == 0).nonzero()[0]
    guessed = words[changes(ends.cumsum()[words]) & ~changes(owners[words])]
    starts[guessed] |= marks[guessed] == 0
    return starts


def map_strings(function: Callable[[str], Any], keys: np.ndarray, strings: StringStore) -> NDArray:
    """Apply a function to the strings with these hashes, once to each distinct one."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    return np.array([function(strings[key]) for key in distinct.tolist()])[inverse]


def changes(values: np.ndarray) -> Flags:
    """Flag the first value, and each that differs from the one before."""
    flags = np.empty(len(values), dtype=bool)
    flags[:1], flags[1:] = True, values[1:] != values[:-1]
    return flags


def cut(costs: Indices, budget: int, *choices: Flags) -> list[tuple[int, int]]:
    """Divide items into consecutive ranges of about equal cost, each within `budget`.

    A range starts at an item flagged in the first of `choices` that has one in reach, or failing
    those, anywhere. An item that is over the budget by itself gets a range of its own.
    """
    if len(costs) == 1 or costs.sum() <= budget:
        return [(0, len(costs))] if len(costs) else []
    totals = np.concatenate([[0], np.cumsum(costs)])
    ranges, start = [], 0
    while (remaining := totals[-1] - totals[start]) > budget and start + 1 < len(costs):
        last = max(start + 1, int(totals.searchsorted(totals[start] + budget, side="right")) - 1)
        ideal = totals[start] + remaining / np.ceil(remaining / budget)
        ends = np.arange(start + 1, last + 1)
        ends = next((ends[flags[ends]] for flags in choices if flags[ends].any()), ends)
        end = int(ends[np.abs(totals[ends] - ideal).argmin()])
        ranges.append((start, end))
        start = end
    return [*ranges, (start, len(costs))]
