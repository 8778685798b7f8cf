"""Training losses. The kernel computes each with its gradient, and autograd takes it from there."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..native import kernels
from . import arrays, settings
from .graph import FactorGraph

# A loss, and its gradients for the unary and the pairwise scores.
LossAndGradients = tuple[float, NDArray[np.float32], NDArray[np.float32]]


def sample_rank_loss(
    graph: FactorGraph,
    gold: Any,
    *,
    blocks: Any = (),
    seed: int = 0,
    cycles: int = 10,
    margin: float = 1.0,
    pairwise_weight: float = 1.0,
    gold_weight: float = 1.0,
) -> Any:
    """The SampleRank loss: Algorithm 2 of Gao and Gormley (2020).

    A Gibbs chain starts from a random corruption of gold. Every step adds a hinge loss that ranks
    its sample against the one before, and another that ranks it against gold.

    gold: `[n, L]` booleans, true for each label that counts as right. Or `[n]` labels, where -1
        allows all.
    blocks: `[B, 2]` pairs of variables that are also resampled jointly. They need not be edges.
    seed: The same seed gives the same result on one instruction set.
    cycles: How many times every variable and block is resampled, in random order.
    margin: The lead in score that each additional right label must bring.
    pairwise_weight, gold_weight: The weights of the two terms. 0 turns one off.
    RETURNS: The sum over all steps, differentiable with respect to the graph's scores.
    RAISES (ValueError): If the graph is malformed or gold is forbidden.
    """
    terms = margin, pairwise_weight, gold_weight
    return _attached(graph, *sample_rank_gradient(graph, gold, blocks, seed, cycles, *terms))


def sample_rank_gradient(
    graph: FactorGraph,
    gold: Any,
    blocks: Any,
    seed: int,
    cycles: int,
    margin: float,
    pairwise_weight: float,
    gold_weight: float,
) -> LossAndGradients:
    """`sample_rank_loss` without autograd. Not public."""
    return kernels().sample_rank(
        arrays.host_graph(graph),
        arrays.host_gold(gold),
        arrays.host_indices(blocks, "blocks"),
        settings.seed(seed),
        settings.count("cycles", cycles, 0),
        settings.number("margin", margin, 0),
        settings.number("pairwise_weight", pairwise_weight, 0),
        settings.number("gold_weight", gold_weight, 0),
        0,  # no trace
    )[:3]


def chain_nll(graph: FactorGraph, gold: Any) -> Any:
    """The exact negative log-likelihood of gold, for a graph made of disjoint paths.

    gold: As for `sample_rank_loss`. The likelihood is that of all the labellings that it allows.
    RETURNS: The sum over all paths, differentiable with respect to the graph's scores.
    RAISES (ValueError): If the graph is malformed or not made of paths, or gold is forbidden.
    """
    return _attached(graph, *chain_nll_gradient(graph, gold))


def chain_nll_gradient(graph: FactorGraph, gold: Any) -> LossAndGradients:
    """`chain_nll` without autograd. Not public."""
    return kernels().chain_nll(arrays.host_graph(graph), arrays.host_gold(gold))


def _attached(graph: FactorGraph, loss: float, *gradients: NDArray[np.float32]) -> Any:
    """The loss as a tensor that autograd can follow, if any of the scores is a tensor."""
    if not (arrays.is_tensor(graph.unary) or arrays.is_tensor(graph.pairwise)):
        return np.float32(loss)
    from .autograd import KernelLoss

    return KernelLoss.apply(graph.unary, graph.pairwise, loss, gradients)
