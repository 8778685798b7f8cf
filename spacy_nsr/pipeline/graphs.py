"""From the model's scores to the factor graphs that the kernel takes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..arrays import Indices
from ..batch import OUTSIDE_TAG, UNKNOWN_TAG, Factors
from ..crf import FactorGraph, typed
from ..crf.graph import TypedGraph
from .tags import TagScheme

# Which edges a sampler also resamples as pairs.
BLOCK_CHOICES = ("all", "skip", "none")


class DocGraph(FactorGraph):
    """A factor graph whose first `n_transitions` edges are the chain; the rest are skip edges."""

    def __init__(self, unary: Any, edges: Indices, pairwise: Any, n_transitions: int) -> None:
        super().__init__(unary, edges, pairwise)
        self.n_transitions = n_transitions

    @property
    def skip_edges(self) -> Indices:
        return self.edges[self.n_transitions :]

    @property
    def chain(self) -> "DocGraph":
        """The graph without its skip edges."""
        n = self.n_transitions
        return type(self)(self.unary, self.edges[:n], self.pairwise[:n], n)

    def blocks(self, choice: str) -> Indices:
        return {"all": self.edges, "skip": self.skip_edges, "none": self.edges[:0]}[choice]

    def dense_tables(self, edges: Any = slice(None)) -> np.ndarray:
        """The tables of these edges as `[edges, L, L]`."""
        return self.pairwise[edges]


class TypedDocGraph(DocGraph, TypedGraph):
    def dense_tables(self, edges: Any = slice(None)) -> np.ndarray:
        return typed.expand(self.pairwise[edges])


def make_graph(factors: Factors, scheme: TagScheme, *, masked: bool, clamped: bool) -> DocGraph:
    """The graph of the scores. `masked` forbids illegal tags; `clamped` fixes the known ones."""
    batch, groups = factors.batch, factors.groups
    unary = factors.unary.copy()
    chain, *links = groups.values()
    bridges = batch.bridges if masked else chain.ends[:0]  # They hold nothing but the mask.
    no_scores = np.zeros((len(bridges), *chain.tables.shape[1:]), dtype=np.float32)
    edges, pairwise = map(np.concatenate, zip(chain, (bridges, no_scores), *links, strict=True))
    n_transitions, is_typed = len(chain.ends) + len(bridges), chain.is_typed
    if masked:
        masks = scheme.masks(is_typed)
        pairwise[:n_transitions] += masks.chain
        unary[batch.is_first] += masks.first
        unary[batch.is_last] += masks.last
    fixed = batch.fixed if clamped else np.where(batch.on_chain, UNKNOWN_TAG, OUTSIDE_TAG)
    if len(tokens := (fixed != UNKNOWN_TAG).nonzero()[0]):
        scores = unary[tokens, fixed[tokens]]
        unary[tokens] = -np.inf
        unary[tokens, fixed[tokens]] = scores
    return (TypedDocGraph if is_typed else DocGraph)(unary, edges, pairwise, n_transitions)


def join_graphs(parts: Iterable[DocGraph], n_tags: int) -> DocGraph:
    """One graph with dense tables, from those of a Doc's consecutive parts."""
    unary = [np.zeros((0, n_tags), dtype=np.float32)]
    chain, skips = [(np.zeros((0, 2), np.int64), np.zeros((0, n_tags, n_tags), np.float32))], []
    for part in parts:
        edges, tables, n = (
            part.edges + sum(map(len, unary)),
            part.dense_tables(),
            part.n_transitions,
        )
        unary.append(part.unary)
        chain.append((edges[:n], tables[:n]))
        skips.append((edges[n:], tables[n:]))
    edges, pairwise = map(np.concatenate, zip(*chain, *skips, strict=True))
    return DocGraph(np.concatenate(unary), edges, pairwise, sum(len(ends) for ends, _ in chain))
