"""Rules that choose which tokens a skip edge joins. A rule takes a Doc and gives [S, 2] indices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from spacy.attrs import IS_ALPHA, IS_STOP, LOWER, ORTH
from spacy.tokens import Doc
from spacy.util import registry

from ..config import component_defaults
from ..segments import Flags, Indices, changes
from ..settings import check_bool, check_int, check_number

SkipEdgeRule = Callable[[Doc], ArrayLike]


def no_edges(doc: Doc) -> Indices:
    return np.zeros((0, 2), dtype=np.int64)


def _capitalised(doc: Doc) -> Flags:
    strings = doc.vocab.strings
    flags = [strings[orth][0].isupper() for orth in doc.to_array(ORTH).tolist()]
    return np.array(flags, dtype=bool)


def _mentions(doc: Doc, chosen: Flags, ignore_case: bool) -> tuple[Indices, np.ndarray]:
    """The chosen tokens and their keys, with the repeats of a word together and in order."""
    tokens = chosen.nonzero()[0]
    keys = doc.to_array(LOWER if ignore_case else ORTH)[tokens]
    order = keys.argsort(kind="stable")
    return tokens[order], keys[order]


def _link(tokens: Indices, keys: np.ndarray, reach: int) -> Indices:
    """Join each mention to the next `reach` that have its key."""
    if changes(keys).all():
        return np.zeros((0, 2), dtype=np.int64)
    later = keys.searchsorted(keys, side="right") - np.arange(len(keys)) - 1
    counts = np.minimum(later, reach)
    first = np.repeat(np.arange(len(keys)), counts)
    step = np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
    return np.column_stack([tokens[first], tokens[first + step]])


@dataclass(frozen=True)
class NextMentions:
    n: int
    ignore_case: bool

    def __call__(self, doc: Doc) -> Indices:
        return _link(*_mentions(doc, _capitalised(doc), self.ignore_case), self.n)


@registry.misc("spacy_nsr.NextMentions.v1")
def next_mentions(n: int = 4, ignore_case: bool = True) -> SkipEdgeRule:
    """Join each capitalised token to its next `n` capitalised repeats."""
    check_int("n", n)
    check_bool("ignore_case", ignore_case)
    return NextMentions(n, ignore_case)


@dataclass(frozen=True)
class AllPairs:
    ignore_case: bool
    max_edges: int

    def __call__(self, doc: Doc) -> Indices:
        tokens, keys = _mentions(doc, _capitalised(doc), self.ignore_case)
        repeats = np.unique(keys, return_counts=True)[1]
        n_edges = int((repeats * (repeats - 1) // 2).sum())
        if n_edges > self.max_edges:
            raise ValueError(
                f"The all-pairs rule would give this Doc of {len(doc):,} tokens {n_edges:,} skip "
                f"edges, but skip_edges.max_edges is {self.max_edges:,}. Use the rule "
                "spacy_nsr.NextMentions.v1, which grows linearly, or raise max_edges."
            )
        return _link(tokens, keys, len(tokens))


@registry.misc("spacy_nsr.AllPairs.v1")
def all_pairs(ignore_case: bool = False, max_edges: int = 200_000) -> SkipEdgeRule:
    """The paper's rule: join every pair of repeats of a capitalised token."""
    check_bool("ignore_case", ignore_case)
    check_int("max_edges", max_edges)
    return AllPairs(ignore_case, max_edges)


@dataclass(frozen=True)
class RareRepeats:
    n: int
    max_share: float

    def __call__(self, doc: Doc) -> Indices:
        is_alpha, is_stop = doc.to_array([IS_ALPHA, IS_STOP]).reshape(-1, 2).T
        is_word = is_alpha == 1
        # Vowel signs and other marks make a word of many scripts fail str.isalpha().
        for i in np.flatnonzero(~is_word).tolist():
            is_word[i] = any(map(str.isalpha, doc[i].text))
        tokens, keys = _mentions(doc, is_word & (is_stop == 0), ignore_case=True)
        repeats = keys.searchsorted(keys, side="right") - keys.searchsorted(keys)
        rare = repeats <= max(_ALWAYS_RARE, self.max_share * len(doc))
        return _link(tokens[rare], keys[rare], self.n)


# In a short Doc the name that it is about has a large share, so the share says nothing there.
_ALWAYS_RARE = 20


@registry.misc("spacy_nsr.RareRepeats.v1")
def rare_repeats(n: int = 4, max_share: float = 0.01) -> SkipEdgeRule:
    """Join each rare word to its next `n` repeats, whatever its case or script.

    A word is rare unless it is one of the language's stop words, or occurs over 20 times and
    makes up more than `max_share` of the Doc.
    """
    check_int("n", n)
    check_number("max_share", max_share, maximum=1)
    return RareRepeats(n, max_share)


def default_rule() -> SkipEdgeRule:
    return registry.resolve({"rule": component_defaults()["skip_edges"]})["rule"]


def checked_edges(rule: SkipEdgeRule, doc: Doc) -> Indices:
    """Apply a rule that may be the user's own. The earlier token of each edge comes first."""
    edges = np.asarray(rule(doc))
    if not edges.size:
        return no_edges(doc)
    if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
        raise ValueError(
            f"The skip_edges rule gave {edges.dtype} values of shape {edges.shape}. "
            "It must give pairs of token indices: integers of shape [S, 2]."
        )
    edges = np.sort(edges.astype(np.int64), axis=1)
    wrong = (edges[:, 0] < 0) | (edges[:, 1] >= len(doc)) | (edges[:, 0] == edges[:, 1])
    if wrong.any():
        raise ValueError(
            f"The skip_edges rule gave the edge {edges[wrong][0].tolist()} for a Doc of "
            f"{len(doc)} tokens. An edge must join two different tokens of the Doc."
        )
    return edges
