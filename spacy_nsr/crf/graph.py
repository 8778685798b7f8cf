"""The pairwise factor graph that every function of this package takes."""

from typing import Any


class FactorGraph:
    """Scores for the labellings of `n` variables with `L` labels each:

        score(y) = sum_i unary[i, y[i]] + sum_e pairwise[e, y[edges[e, 0]], y[edges[e, 1]]]

    A score of `-inf` forbids a label or a pair of labels. The three arguments are NumPy arrays or
    tensors on any device. They are kept as they are, and checked whenever the graph is used.

    unary: `[n, L]` scores.
    edges: `[E, 2]` variable indices, in either order. Several edges may join the same variables.
    pairwise: `[E, L, L]` scores.
    """

    def __init__(self, unary: Any, edges: Any, pairwise: Any) -> None:
        self.unary = unary
        self.edges = edges
        self.pairwise = pairwise


class TypedGraph(FactorGraph):
    """A graph whose `pairwise` is `[E, 41 + K]`: the typed tables of `crf.typed`. Not public."""
