"""Training losses. The kernel computes each with its gradient, and autograd takes it from there."""

from typing import Any

import numpy as np
import torch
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
) -> torch.Tensor:
    """The SampleRank loss: Algorithm 2 of Gao and Gormley (2020).

    A Gibbs chain starts from a random corruption of gold. Every step adds a hinge loss that ranks
    its sample against the one before, and another that ranks it against gold.

    gold: `[n]` labels. -1 is unknown: whatever the sample has there counts as right.
    blocks: `[B, 2]` pairs of variables that are also resampled jointly. They need not be edges.
    seed: The same seed gives the same result on one instruction set.
    cycles: How many times every variable and block is resampled, in random order.
    margin: The lead in score that each additional right label must bring.
    pairwise_weight, gold_weight: The weights of the two terms. 0 turns one off.
    RETURNS: The sum over all steps, differentiable with respect to the graph's scores.
    RAISES (ValueError): If the graph is malformed or gold is forbidden.
    """
    terms = margin, pairwise_weight, gold_weight
    loss, *gradients = sample_rank_gradient(graph, gold, blocks, seed, cycles, *terms)
    return _KernelLoss.apply(graph.unary, graph.pairwise, loss, gradients)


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
        arrays.host_indices(gold, "gold"),
        arrays.host_indices(blocks, "blocks"),
        settings.seed(seed),
        settings.count("cycles", cycles, 0),
        settings.number("margin", margin, 0),
        settings.number("pairwise_weight", pairwise_weight, 0),
        settings.number("gold_weight", gold_weight, 0),
        0,  # no trace
    )[:3]


def chain_nll(graph: FactorGraph, gold: Any) -> torch.Tensor:
    """The exact negative log-likelihood of gold, for a graph made of disjoint paths.

    gold: `[n]` labels. -1 is unknown, and is summed over.
    RETURNS: The sum over all paths, differentiable with respect to the graph's scores.
    RAISES (ValueError): If the graph is malformed or not made of paths, or gold is forbidden.
    """
    loss, *gradients = chain_nll_gradient(graph, gold)
    return _KernelLoss.apply(graph.unary, graph.pairwise, loss, gradients)


def chain_nll_gradient(graph: FactorGraph, gold: Any) -> LossAndGradients:
    """`chain_nll` without autograd. Not public."""
    return kernels().chain_nll(arrays.host_graph(graph), arrays.host_indices(gold, "gold"))


class _KernelLoss(torch.autograd.Function):
    """Ties a loss to the scores that it came from, given its gradients."""

    @staticmethod
    def forward(
        ctx: Any, unary: Any, pairwise: Any, loss: float, gradients: list[NDArray[np.float32]]
    ) -> torch.Tensor:
        ctx.gradients = {}
        device, dtype = None, torch.float32  # never half precision, which a sum can overflow
        for index, scores in enumerate((unary, pairwise)):
            if isinstance(scores, torch.Tensor):
                device = scores.device
                dtype = torch.float64 if scores.dtype is torch.float64 else dtype
                ctx.gradients[index] = gradients[index].reshape(scores.shape), device
        return torch.scalar_tensor(loss, dtype=dtype, device=device)

    @staticmethod
    def backward(ctx: Any, d_loss: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("This loss has no second derivative: do not set create_graph=True.")
        # In NumPy, whose calls cost less. Autograd converts the results to the scores' types.
        scale = d_loss.item()
        d_inputs: list[torch.Tensor | None] = [None] * 4
        for index, (gradient, device) in ctx.gradients.items():
            d_inputs[index] = torch.from_numpy(gradient * scale).to(device)
        return tuple(d_inputs)
