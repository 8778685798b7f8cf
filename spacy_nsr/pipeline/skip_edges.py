"""Rules that choose which tokens a skip edge joins. A rule takes a Doc and gives [S, 2] indices."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from spacy.tokens import Doc
from spacy.util import registry

from ..arrays import Indices
from ..native import extension
from ..settings import check_bool, check_int, check_number
from ..text import Tokens

SkipEdgeRule = Callable[[Doc], ArrayLike]
_NO_EDGES = np.zeros((0, 2), dtype=np.int64)


@dataclass(frozen=True)
class Repeats:
    """Every built-in rule: it joins the repeats of a word. See csrc/batch/links.hpp."""

    words: str  # which tokens take part: "all", "long", "content" or "capitalised"
    ignore_case: bool
    n: int = sys.maxsize
    max_share: float = 1.0
    max_edges: int = sys.maxsize

    def __post_init__(self) -> None:
        check_bool("ignore_case", self.ignore_case)
        check_int("n", self.n)
        check_number("max_share", self.max_share, maximum=1)
        check_int("max_edges", self.max_edges)

    def __call__(self, doc: Doc) -> Indices:
        return link(self, Tokens([doc]))


@registry.misc("spacy_nsr.Repeats.v1")
def repeats(n: int = 4, ignore_case: bool = True) -> SkipEdgeRule:
    """Join each word to its next `n` repeats, unless it is a stop word in lower case."""
    return Repeats("all", ignore_case, n)


@registry.misc("spacy_nsr.LongRepeats.v1")
def long_repeats(n: int = 4, ignore_case: bool = True) -> SkipEdgeRule:
    """The same in any language: it leaves out lower-case words of up to four letters."""
    return Repeats("long", ignore_case, n)


@registry.misc("spacy_nsr.NextMentions.v1")
def next_mentions(n: int = 4, ignore_case: bool = True) -> SkipEdgeRule:
    """Join each capitalised token to its next `n` capitalised repeats."""
    return Repeats("capitalised", ignore_case, n)


@registry.misc("spacy_nsr.AllPairs.v1")
def all_pairs(ignore_case: bool = False, max_edges: int = 200_000) -> SkipEdgeRule:
    """The paper's rule: join every pair of repeats of a capitalised token."""
    return Repeats("capitalised", ignore_case, max_edges=max_edges)


@registry.misc("spacy_nsr.RareRepeats.v1")
def rare_repeats(n: int = 4, max_share: float = 0.01) -> SkipEdgeRule:
    """Join each rare word to its next `n` repeats, whatever its case or script.

    A word is rare unless it is one of the language's stop words, or occurs over 20 times and
    makes up more than `max_share` of the Doc.
    """
    return Repeats("content", True, n, max_share)


def link(rule: SkipEdgeRule | None, tokens: Tokens) -> Indices:
    """The edges of all the Docs, Doc by Doc, each with its earlier token first."""
    if not isinstance(rule, Repeats):
        pairs = zip(tokens.docs, tokens.offsets, strict=False)
        edges = [checked_edges(rule, doc) + offset for doc, offset in pairs] if rule else []
        return np.concatenate([_NO_EDGES, *edges])
    words = getattr(extension().Linked, rule.words)
    try:
        return tokens.native.link(words, rule.ignore_case, rule.n, rule.max_share, rule.max_edges)
    except OverflowError as error:
        n_tokens, n_edges = error.args
        raise ValueError(
            f"The all-pairs rule would give this Doc of {n_tokens:,} tokens {n_edges:,} skip "
            f"edges, but skip_edges.max_edges is {rule.max_edges:,}. Use the rule "
            "spacy_nsr.Repeats.v1, which grows linearly, or raise max_edges."
        ) from None


def checked_edges(rule: SkipEdgeRule, doc: Doc) -> Indices:
    """Apply a rule of the user's own."""
    edges = np.asarray(rule(doc))
    if not edges.size:
        return _NO_EDGES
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
