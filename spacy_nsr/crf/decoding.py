"""Finding the labelling with the highest score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..native import kernels
from . import arrays, settings
from .graph import FactorGraph


@dataclass(frozen=True, eq=False)
class Decoding:
    """An allowed labelling, `[n]`, and its score."""

    labels: NDArray[np.int64]
    score: float


@dataclass(frozen=True, eq=False)
class BoundedDecoding(Decoding):
    """No labelling scores above `bound`. `optimal` says that `score` meets it, up to rounding."""

    bound: float
    optimal: bool


def map_decode(graph: FactorGraph, *, max_sweeps: int = 100) -> BoundedDecoding:
    """Find the best labelling, with a proof where there is one.

    Chains and trees are solved exactly. On loops, tree-reweighted message passing runs until a
    labelling meets its bound, and branches on undecided variables where it stalls. If that runs
    out of work, the best labelling found is improved by local search.

    max_sweeps: The most sweeps, each forward and back, spent on a connected part of the graph.
        The work allowed for branching is in proportion.
    RAISES (ValueError): If the graph is malformed or no allowed labelling is found.
    """
    max_sweeps = settings.count("max_sweeps", max_sweeps, 1)
    return BoundedDecoding(*kernels().map_decode(arrays.host_graph(graph), max_sweeps))


def gibbs_decode(
    graph: FactorGraph,
    *,
    blocks: Any = (),
    seed: int = 0,
    cycles: int = 120,
    temperature: float = 10.0,
    annealing: float = 0.95,
    runs: int = 3,
) -> Decoding:
    """Decode by annealed Gibbs sampling: Algorithm 1 of Gao and Gormley (2020), with its defaults.

    Each run keeps its best sample, and the runs vote on each label. If the vote gives a forbidden
    labelling, the best run is returned.

    blocks: `[B, 2]` pairs of variables that are also resampled jointly. They need not be edges.
    seed: The same seed gives the same result on one instruction set.
    cycles: How many times a run resamples every variable and block, in random order.
    temperature: That of the first cycle.
    annealing: What the temperature is multiplied by after each cycle.
    runs: How many independent runs vote.
    RAISES (ValueError): If the graph is malformed or no allowed labelling is found.
    """
    labels, score, _ = kernels().gibbs_decode(
        arrays.host_graph(graph),
        arrays.host_indices(blocks, "blocks"),
        settings.seed(seed),
        settings.count("cycles", cycles, 0),
        settings.temperature(temperature),
        settings.number("annealing", annealing, 1e-6, 1.0),
        settings.count("runs", runs, 1),
        0,  # no trace
    )
    return Decoding(labels, score)
