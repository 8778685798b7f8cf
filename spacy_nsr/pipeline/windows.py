"""The shape of a Doc's factor graph, cut into windows whose tables fit in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import IS_SPACE
from spacy.tokens import Doc

from ..crf import FactorGraph
from ..ml.model import Tables
from ..segments import Flags, Indices, changes, cut, sentence_starts
from .tags import OUTSIDE, UNKNOWN, continues_entity, legal_masks

# Cells (edges x L x L) in one window's tables: 3,100 edges at 73 tags.
MAX_WINDOW_CELLS = 2**24
# With few tags, time sets the limit: messages take longer to settle in a larger graph.
_MAX_WINDOW_EDGES = 2**14
# Cells in one call of the heads. Small windows share a call, and its tables stay in the cache.
_MAX_GROUP_CELLS = 2**20
# Which edges a sampler also resamples as pairs.
BLOCK_CHOICES = ("all", "skip", "none")


class Known(NamedTuple):
    """What is settled about a Doc's tokens before the model is asked."""

    tags: Indices  # gold or preset tags, else UNKNOWN
    closed: Flags  # tokens that take no part: blocked, or preset with a label that we lack


@dataclass(frozen=True)
class Window:
    """A stretch of a Doc with one variable for each token. Indices count from its start.

    A whitespace token has no edges and is fixed to O, and the chain passes over it. So an entity
    can hold whitespace but neither starts nor ends on it.
    """

    doc: int  # position in the batch
    start: int
    known: Indices  # [n]
    words: Indices  # the tokens on the chain
    starts: Flags  # for each of `words`, whether a sentence starts there
    transitions: Indices  # [T, 2]
    skips: Indices  # [S, 2]

    def __len__(self) -> int:
        return len(self.known)

    @property
    def n_edges(self) -> int:
        return len(self.transitions) + len(self.skips)

    def graph(self, tables: Tables, *, masked: bool, clamped: bool) -> "DocGraph":
        """The scored graph. `masked` forbids illegal tags; `clamped` fixes the known ones."""
        unary = tables.unary.copy()
        pairwise = np.concatenate([tables.transitions, tables.skips])
        if masked:
            masks = legal_masks(unary.shape[1])
            pairwise[: len(self.transitions)] += masks.transition
            firsts = self.starts.nonzero()[0]
            unary[self.words[firsts]] += masks.first
            unary[self.words[firsts - 1]] += masks.last  # -1 is the last word of all
        fixed = np.full(len(self), OUTSIDE)
        fixed[self.words] = self.known[self.words] if clamped else UNKNOWN
        if len(tokens := (fixed != UNKNOWN).nonzero()[0]):
            scores = unary[tokens, fixed[tokens]]
            unary[tokens] = -np.inf
            unary[tokens, fixed[tokens]] = scores
        edges = np.concatenate([self.transitions, self.skips])
        return DocGraph(unary, edges, pairwise, len(self.transitions))


class DocGraph(FactorGraph):
    """A factor graph whose first `n_transitions` edges are the chain; the rest are skip edges."""

    def __init__(self, unary: Any, edges: Indices, pairwise: Any, n_transitions: int) -> None:
        super().__init__(unary, edges, pairwise)
        self.n_transitions = n_transitions

    @property
    def skip_edges(self) -> Indices:
        return self.edges[self.n_transitions :]

    @property
    def chain(self) -> FactorGraph:
        """The graph without its skip edges."""
        n = self.n_transitions
        return FactorGraph(self.unary, self.edges[:n], self.pairwise[:n])

    def blocks(self, choice: str) -> Indices:
        return {"all": self.edges, "skip": self.skip_edges, "none": self.edges[:0]}[choice]


def make_windows(
    doc: Doc, position: int, known: Known, skips: Indices, n_tags: int
) -> Iterator[Window]:
    """Windows that cover the Doc in order. Skip edges between two windows are dropped."""
    if not len(doc):
        return
    on_chain = (doc.to_array(IS_SPACE) == 0) & ~known.closed
    words = on_chain.nonzero()[0]
    # The chain also breaks at closed tokens, but never inside a known entity.
    breaks = (sentence_starts(doc) | known.closed).cumsum()[words]
    can_start = ~continues_entity(known.tags[words])
    starts = changes(breaks) & can_start
    skips = skips[on_chain[skips[:, 0]] & on_chain[skips[:, 1]]]

    budget = min(MAX_WINDOW_CELLS // n_tags**2, _MAX_WINDOW_EDGES)
    ranges = [(0, len(words))]
    if len(words) + len(skips) > budget:
        costs = 1 + np.bincount(skips[:, 1], minlength=len(doc))[words]
        ranges = _join_inside_entities(cut(costs, budget, starts, can_start), can_start)
        skips = skips[skips[:, 0].argsort(kind="stable")]
    bounds = [0, *(int(words[first]) for first, _ in ranges[1:]), len(doc)]
    for (first, last), start, end in zip(ranges, bounds, bounds[1:], strict=False):
        inside = skips
        if len(ranges) > 1:
            inside = skips[slice(*skips[:, 0].searchsorted([start, end]))]
            inside = inside[inside[:, 1] < end] - start
        chain, chain_starts = words[first:last] - start, starts[first:last].copy()
        chain_starts[:1] = True
        transitions = np.array([chain[:-1], chain[1:]]).T[~chain_starts[1:]]
        yield Window(
            position, start, known.tags[start:end], chain, chain_starts, transitions, inside
        )


def _join_inside_entities(ranges: list[tuple[int, int]], can_start: Flags) -> list[tuple[int, int]]:
    """Only a known entity larger than a window is cut; it must stay whole all the same."""
    firsts = [first for first, _ in ranges if can_start[first]]
    return list(zip(firsts, [*firsts[1:], ranges[-1][1]], strict=True))


def group_windows(windows: Iterable[Window], n_tags: int) -> Iterator[list[Window]]:
    group: list[Window] = []
    cells = 0
    for window in windows:
        size = max(window.n_edges, len(window)) * n_tags**2
        if group and cells + size > _MAX_GROUP_CELLS:
            yield group
            group, cells = [], 0
        group.append(window)
        cells += size
    if group:
        yield group


def joined_edges(group: list[Window]) -> tuple[Indices, Indices]:
    """The transitions and skip edges of consecutive windows, counted from the first one's start."""
    transitions, skips, offset = [], [], 0
    for window in group:
        transitions.append(window.transitions + offset)
        skips.append(window.skips + offset)
        offset += len(window)
    return np.concatenate(transitions), np.concatenate(skips)


def split_tables(group: list[Window], tables: Tables) -> Iterator[tuple[Window, Tables]]:
    for window in group:
        sizes = len(window), len(window.transitions), len(window.skips)
        yield window, Tables(*(table[:n] for table, n in zip(tables, sizes, strict=True)))
        tables = Tables(*(table[n:] for table, n in zip(tables, sizes, strict=True)))


def join_graphs(graphs: list[DocGraph], n_tags: int) -> DocGraph:
    """One graph from those of a Doc's windows."""
    unary = [np.zeros((0, n_tags), dtype=np.float32)]
    edges = [np.zeros((0, 2), dtype=np.int64)]
    pairwise = [np.zeros((0, n_tags, n_tags), dtype=np.float32)]
    is_skip = [np.zeros(0, dtype=bool)]
    for graph in graphs:
        edges.append(graph.edges + sum(map(len, unary)))
        unary.append(graph.unary)
        pairwise.append(graph.pairwise)
        is_skip.append(np.arange(len(graph.edges)) >= graph.n_transitions)
    order = np.concatenate(is_skip).argsort(kind="stable")
    return DocGraph(
        np.concatenate(unary),
        np.concatenate(edges)[order],
        np.concatenate(pairwise)[order],
        sum(graph.n_transitions for graph in graphs),
    )
