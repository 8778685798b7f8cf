"""The model's input: the Docs' tokens and edges, cut into windows that are decoded apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..segments import Flags, Indices, changes, cut
from .tokens import Tokens

CHAIN, SKIP = "chain", "skip"  # the groups of edges
OUTSIDE, UNKNOWN = 0, -1  # the tag of a token in no entity, and the lack of a tag
_NEIGHBOURS = np.array([0, 1])


class Known(NamedTuple):
    """What is settled about each token before the model is asked."""

    tags: Indices  # gold or preset, else UNKNOWN
    continues: Flags  # whether that tag continues an entity
    closed: Flags  # tokens that take no part: blocked, or preset with a label that we lack

    @classmethod
    def nothing(cls, n_tokens: int) -> "Known":
        return cls(np.full(n_tokens, UNKNOWN), np.zeros(n_tokens, bool), np.zeros(n_tokens, bool))


@dataclass(frozen=True)
class Batch:
    """Windows of tokens, each a graph with a variable for each token.

    A window is a Doc, or a stretch of a long one. Whitespace and closed tokens have no edges and
    are fixed outside. The chain passes over whitespace, so an entity can hold it, but neither
    starts nor ends on it.

    A part of a batch is a batch. It shares `tokens`, and its other arrays count from `start`.
    """

    tokens: Tokens
    start: int
    on_chain: Flags
    fixed: Indices  # each token's known tag, or UNKNOWN
    is_first: Flags  # of a sentence's tokens on the chain
    is_last: Flags
    bounds: Indices  # [windows + 1], among the tokens
    edges: dict[str, Indices]  # by group, [edges, 2], window by window
    edge_bounds: dict[str, Indices]  # by group, [windows + 1], among its edges
    n_dropped: int = 0  # edges that would have joined two windows

    def __len__(self) -> int:
        return len(self.fixed)

    @property
    def n_windows(self) -> int:
        return len(self.bounds) - 1

    def part(self, first: int, last: int) -> "Batch":
        """The windows from `first` up to `last`."""
        if last - first == self.n_windows:
            return self
        start, end = self.bounds[[first, last]].tolist()
        edge_bounds = {name: at[first : last + 1] for name, at in self.edge_bounds.items()}
        return Batch(
            self.tokens,
            self.start + start,
            self.on_chain[start:end],
            self.fixed[start:end],
            self.is_first[start:end],
            self.is_last[start:end],
            self.bounds[first : last + 1] - start,
            {name: self.edges[name][at[0] : at[-1]] - start for name, at in edge_bounds.items()},
            {name: at - at[0] for name, at in edge_bounds.items()},
        )

    def parts(self, max_size: int) -> Iterator["Batch"]:
        """Runs of windows with at most `max_size` tokens and edges, or else of one window."""
        if len(self) + sum(map(len, self.edges.values())) <= max_size:
            return iter([self] if self.n_windows else [])
        sizes = np.diff(self.bounds + sum(self.edge_bounds.values()))
        return (self.part(first, last) for first, last in cut(sizes, max_size))


def make_batch(tokens: Tokens, known: Known, links: dict[str, Indices], max_edges: int) -> Batch:
    """Chain the tokens, add the other groups of edges, and cut Docs with over `max_edges`.

    Each group in `links` lists its edges Doc by Doc, with the earlier token first.
    """
    on_chain = ~(tokens.is_space | known.closed)
    words = on_chain.nonzero()[0]
    # The chain also breaks at closed tokens, but never inside a known entity.
    can_start = ~known.continues[words]
    starts = changes((tokens.starts | known.closed).cumsum()[words]) & can_start
    if len(words) < len(tokens):
        links = {name: ends[on_chain[ends].all(axis=1)] for name, ends in links.items()}

    bounds, n_dropped = tokens.offsets[changes(tokens.offsets)], 0
    if len(words) + sum(map(len, links.values())) > max_edges:
        ends = np.concatenate([words, *(ends[:, 1] for ends in links.values())])
        cuts = _cuts(np.bincount(ends)[words], tokens.owners[words], max_edges, starts, can_start)
        if len(cuts):
            starts[cuts] = True
            bounds = np.union1d(bounds, words[cuts])
            is_cut = np.isin(tokens.owners, tokens.owners[words[cuts]])
            inside = {name: _inside(ends, bounds, is_cut) for name, ends in links.items()}
            n_dropped = sum(len(links[name]) - len(inside[name]) for name in links)
            links = inside

    is_first, is_last = np.zeros((2, len(tokens)), dtype=bool)
    firsts = starts.nonzero()[0]
    is_first[words[firsts]] = is_last[words[firsts - 1]] = True  # -1 is the last word of all
    edges = {CHAIN: words[(~starts[1:]).nonzero()[0][:, None] + _NEIGHBOURS], **links}
    # Edges are in order of their windows, which is all that a search for the bounds needs.
    edge_bounds = {name: ends[:, 0].searchsorted(bounds) for name, ends in edges.items()}
    fixed = np.where(on_chain, known.tags, OUTSIDE)
    return Batch(
        tokens, 0, on_chain, fixed, is_first, is_last, bounds, edges, edge_bounds, n_dropped
    )


def _cuts(costs: Indices, owners: Indices, budget: int, starts: Flags, can_start: Flags) -> Indices:
    """The words at which a further window begins: sentence starts if possible."""
    cuts: list[int] = []
    for doc in (np.bincount(owners, costs) > budget).nonzero()[0].tolist():
        first, last = owners.searchsorted([doc, doc + 1])
        part = slice(first, last)
        ranges = cut(costs[part], budget, starts[part], can_start[part])
        cuts += [first + start for start, _ in ranges[1:]]
    # A known entity that is larger than a window stays whole all the same.
    return np.array([word for word in cuts if can_start[word]], dtype=np.int64)


def _inside(edges: Indices, bounds: Indices, is_cut: Flags) -> Indices:
    """The edges that lie within a window, window by window. An uncut Doc's keep their order."""
    windows = bounds.searchsorted(edges, side="right")
    order = np.lexsort([edges[:, 0] * is_cut[edges[:, 0]], windows[:, 0]])
    return edges[order[(windows[:, 0] == windows[:, 1])[order]]]
