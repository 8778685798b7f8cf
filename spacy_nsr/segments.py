"""Where a Doc divides: into sentences, and into pieces of a bounded size."""

import numpy as np
from numpy.typing import NDArray
from spacy.attrs import IS_PUNCT, IS_SPACE, ORTH, SENT_START
from spacy.pipeline import Sentencizer
from spacy.strings import get_string_id
from spacy.tokens import Doc

Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

_FULL_STOPS = np.sort(
    np.array([get_string_id(mark) for mark in Sentencizer.default_punct_chars], dtype=np.uint64)
)


def sentence_starts(doc: Doc) -> Flags:
    """Flag each token that starts a sentence.

    A Doc that has no boundaries is divided after full stops and at blank lines. A single line
    break is no boundary, since a name in wrapped text may hold one.
    """
    starts = doc.to_array(SENT_START) == 1 if doc.has_annotation(SENT_START) else _guess_starts(doc)
    starts[:1] = True
    return starts


def _guess_starts(doc: Doc) -> Flags:
    orths, is_punct, is_space = doc.to_array([ORTH, IS_PUNCT, IS_SPACE]).T
    ends = _FULL_STOPS.take(_FULL_STOPS.searchsorted(orths), mode="clip") == orths
    for i in is_space.nonzero()[0].tolist():
        ends[i] = doc[i].text.count("\n") > 1
    starts = np.zeros(len(doc), dtype=bool)
    if len(ends[:-1].nonzero()[0]):
        # Closing quotes and brackets stay with the sentence that they follow.
        words = ((is_punct | is_space) == 0).nonzero()[0]
        starts[words[1:]] = changes(ends.cumsum()[words])[1:]
    return starts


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
    if costs.sum() <= budget:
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
