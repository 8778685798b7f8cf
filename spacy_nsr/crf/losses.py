"""Training losses. The kernel computes each with its gradient, and autograd takes it from there."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.autograd.function import once_differentiable

from . import native, settings
from .graph import FactorGraph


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
    loss, d_unary, d_pairwise, _ = native.kernels().sample_rank(
        native.host_graph(graph),
        native.host_indices(gold, "gold"),
        native.host_indices(blocks, "blocks"),
        settings.seed(seed),
        settings.count("cycles", cycles, 0),
        settings.number("margin", margin, 0),
        settings.number("pairwise_weight", pairwise_weight, 0),
        settings.number("gold_weight", gold_weight, 0),
        False,
    )
    return _KernelLoss.apply(graph.unary, graph.pairwise, loss, d_unary, d_pairwise)


def chain_nll(graph: FactorGraph, gold: Any) -> torch.Tensor:
    """The exact negative log-likelihood of gold, for a graph made of disjoint paths.

    gold: `[n]` labels. -1 is unknown, and is summed over.
    RETURNS: The sum over all paths, differentiable with respect to the graph's scores.
    RAISES (ValueError): If the graph is malformed or not made of paths, or gold is forbidden.
    """
    result = native.kernels().chain_nll(native.host_graph(graph), native.host_indices(gold, "gold"))
    return _KernelLoss.apply(graph.unary, graph.pairwise, *result)


class _KernelLoss(torch.autograd.Function):
    """Ties a loss to the scores that it came from, given its gradients."""

    @staticmethod
    def forward(
        ctx: Any, unary: Any, pairwise: Any, loss: float, *gradients: NDArray[np.float32]
    ) -> torch.Tensor:
        ctx.save_for_backward(*map(torch.from_numpy, gradients))
        ctx.layouts = [
            (scores.shape, scores.device, scores.dtype) if needed else None
            for scores, needed in zip((unary, pairwise), ctx.needs_input_grad, strict=False)
        ]
        tensors = [scores for scores in (unary, pairwise) if isinstance(scores, torch.Tensor)]
        # Never half precision: a sum over a document can exceed its range.
        dtype = torch.float64 if any(t.dtype == torch.float64 for t in tensors) else torch.float32
        return torch.tensor(loss, dtype=dtype, device=tensors[0].device if tensors else "cpu")

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_loss: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        d_scores: list[torch.Tensor | None] = [None, None]
        for index, (gradient, layout) in enumerate(
            zip(ctx.saved_tensors, ctx.layouts, strict=True)
        ):
            if layout is not None:
                shape, device, dtype = layout
                d_scores[index] = (gradient.to(device) * d_loss.to(device)).to(dtype).reshape(shape)
        return *d_scores, None, None, None
