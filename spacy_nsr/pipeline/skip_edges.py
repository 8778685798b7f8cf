"""Rules that choose which tokens a skip edge joins. A rule takes a Doc and gives [S, 2] indices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from spacy.tokens import Doc
from spacy.util import registry

from ..batch import Tokens
from ..config import component_defaults
from ..segments import Flags, Indices, changes
from ..settings import check_bool, check_int, check_number

SkipEdgeRule = Callable[[Doc], ArrayLike]
# Below this many tokens, it pays to check first whether any word repeats at all.
_SHORT_TEXT = 64


class BatchRule:
    """A rule that can also link the tokens of many Docs at once."""

    def link(self, tokens: Tokens) -> Indices:
        """Pairs [S, 2] of indices among all the tokens, listed in the order of their Docs.

        Each edge must lie in one Doc, with its earlier token first. `checked_edges` is not applied.
        """
        return np.zeros((0, 2), dtype=np.int64)

    def __call__(self, doc: Doc) -> Indices:
        return self.link(Tokens([doc]))


no_edges = BatchRule()


def _capitalised(tokens: Tokens) -> Flags:
    flags = [text[0].isupper() for text in tokens.texts(tokens.types.examples)]
    return np.array(flags, dtype=bool)[tokens.types.indices]


def _has_letter(tokens: Tokens) -> Flags:
    flags = tokens.is_alpha[examples := tokens.types.examples]
    # Vowel signs and other marks make a word of many scripts fail str.isalpha().
    others = (~flags).nonzero()[0]
    flags[others] = [any(map(str.isalpha, text)) for text in tokens.texts(examples[others])]
    return flags[tokens.types.indices]


def _mentions(tokens: Tokens, chosen: Flags, ignore_case: bool) -> tuple[Indices, Indices]:
    """The chosen tokens, with a Doc's repeats of a word together, and a number for that word."""
    mentions = chosen.nonzero()[0]
    keys, owners = (
        (tokens.lowers if ignore_case else tokens.orths)[mentions],
        tokens.owners[mentions],
    )
    order = np.lexsort([keys, owners])
    return mentions[order], (changes(keys[order]) | changes(owners)).cumsum()


def _link(mentions: Indices, words: Indices, reach: int) -> Indices:
    """Join each mention to the next `reach` of its word."""
    if changes(words).all():
        return np.zeros((0, 2), dtype=np.int64)
    later = np.bincount(words).cumsum()[words] - np.arange(len(words)) - 1
    counts = np.minimum(later, min(reach, len(words)))
    first = np.repeat(np.arange(len(words)), counts)
    step = np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
    return np.column_stack([mentions[first], mentions[first + step]])


@dataclass(frozen=True)
class Repeats(BatchRule):
    n: int
    ignore_case: bool

    def link(self, tokens: Tokens) -> Indices:
        chosen = ~tokens.is_stop | (tokens.orths != tokens.lowers)
        if len(tokens) < _SHORT_TEXT and len(set(tokens.lowers[chosen].tolist())) == chosen.sum():
            return super().link(tokens)
        return _link(*_mentions(tokens, chosen & _has_letter(tokens), self.ignore_case), self.n)


@registry.misc("spacy_nsr.Repeats.v1")
def repeats(n: int = 4, ignore_case: bool = True) -> SkipEdgeRule:
    """Join each word to its next `n` repeats, unless it is a stop word in lower case."""
    check_int("n", n)
    check_bool("ignore_case", ignore_case)
    return Repeats(n, ignore_case)


@dataclass(frozen=True)
class NextMentions(BatchRule):
    n: int
    ignore_case: bool

    def link(self, tokens: Tokens) -> Indices:
        return _link(*_mentions(tokens, _capitalised(tokens), self.ignore_case), self.n)


@registry.misc("spacy_nsr.NextMentions.v1")
def next_mentions(n: int = 4, ignore_case: bool = True) -> SkipEdgeRule:
    """Join each capitalised token to its next `n` capitalised repeats."""
    check_int("n", n)
    check_bool("ignore_case", ignore_case)
    return NextMentions(n, ignore_case)


@dataclass(frozen=True)
class AllPairs(BatchRule):
    ignore_case: bool
    max_edges: int

    def link(self, tokens: Tokens) -> Indices:
        mentions, words = _mentions(tokens, _capitalised(tokens), self.ignore_case)
        ends = np.bincount(tokens.owners[mentions], np.bincount(words)[words] - 1)
        for position in (ends > 2 * self.max_edges).nonzero()[0]:
            raise ValueError(
                f"The all-pairs rule would give this Doc of {len(tokens.docs[position]):,} tokens "
                f"{int(ends[position]) // 2:,} skip edges, but skip_edges.max_edges is "
                f"{self.max_edges:,}. Use the rule spacy_nsr.Repeats.v1, which grows linearly, or "
                "raise max_edges."
            )
        return _link(mentions, words, len(mentions))


@registry.misc("spacy_nsr.AllPairs.v1")
def all_pairs(ignore_case: bool = False, max_edges: int = 200_000) -> SkipEdgeRule:
    """The paper's rule: join every pair of repeats of a capitalised token."""
    check_bool("ignore_case", ignore_case)
    check_int("max_edges", max_edges)
    return AllPairs(ignore_case, max_edges)


@dataclass(frozen=True)
class RareRepeats(BatchRule):
    n: int
    max_share: float

    def link(self, tokens: Tokens) -> Indices:
        mentions, words = _mentions(tokens, _has_letter(tokens) & ~tokens.is_stop, True)
        doc_sizes = np.diff(tokens.offsets)[tokens.owners[mentions]]
        rare = np.bincount(words)[words] <= np.maximum(_ALWAYS_RARE, self.max_share * doc_sizes)
        return _link(mentions[rare], words[rare], self.n)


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


def link(rule: SkipEdgeRule, tokens: Tokens) -> Indices:
    """The edges of all the Docs, Doc by Doc."""
    if isinstance(rule, BatchRule):
        return rule.link(tokens)
    pairs = zip(tokens.docs, tokens.offsets, strict=False)
    edges = [checked_edges(rule, doc) + offset for doc, offset in pairs]
    return np.concatenate([no_edges.link(tokens), *edges])


def checked_edges(rule: SkipEdgeRule, doc: Doc) -> Indices:
    """Apply a rule that may be the user's own. The earlier token of each edge comes first."""
    edges = np.asarray(rule(doc))
    if not edges.size:
        return np.zeros((0, 2), dtype=np.int64)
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
