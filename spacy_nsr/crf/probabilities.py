"""Marginal probabilities under p(y) proportional to exp(score(y) / temperature)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..native import kernels
from . import arrays, settings
from .graph import FactorGraph

# On loops, marginals_at stops sooner than marginals does.
_QUICK_SWEEPS = 8
_QUICK_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Marginals:
    """Probabilities, laid out as the graph's scores: `nodes` is `[n, L]`, `edges` `[E, L, L]`."""

    nodes: NDArray[np.float32]
    edges: NDArray[np.float32]


def marginals(
    graph: FactorGraph, *, temperature: float = 1.0, max_sweeps: int = 50, tolerance: float = 1e-4
) -> Marginals:
    """The probability of each label of a variable, and of each pair of labels of an edge.

    Exact on chains and trees. On loops they are the estimates of belief propagation.

    temperature: What the scores are divided by.
    max_sweeps: The most sweeps, each forward and back, spent on loops.
    tolerance: A message on a loop has settled when its logarithm moves by no more than this.
    RAISES (ValueError): If the graph is malformed or no allowed labelling is found.
    """
    nodes, edges = kernels().marginals(
        arrays.host_graph(graph),
        settings.temperature(temperature),
        settings.count("max_sweeps", max_sweeps, 1),
        settings.number("tolerance", tolerance, 0),
    )
    return Marginals(nodes, edges)


def marginals_at(
    graph: FactorGraph, labels: Any, temperatures: Iterable[float]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The log marginals of one labelling's labels, `[T, n]`, and pairs of labels, `[T, E]`, at
    each of `T` temperatures. They are finite if the labelling is allowed. Not public.
    """
    return kernels().marginals_at(
        arrays.host_graph(graph),
        arrays.host_indices(labels, "labels"),
        [settings.temperature(value) for value in temperatures],
        _QUICK_SWEEPS,
        _QUICK_TOLERANCE,
    )
