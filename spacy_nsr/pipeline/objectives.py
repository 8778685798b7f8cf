"""What training minimises."""

from dataclasses import dataclass

import numpy as np
import torch
from spacy.util import registry

from ..crf import chain_nll, sample_rank_loss
from ..ml.model import Tables
from ..segments import Indices
from ..settings import check_bool, check_choice, check_int, check_number, refuse
from .windows import BLOCK_CHOICES, DocGraph, Window


class Objective:
    # Growing an entity under the mask takes two changes at once, so a sampler could not move.
    masked = False

    def loss(self, graph: DocGraph, gold: Indices, seed: int) -> torch.Tensor:
        raise NotImplementedError

    def __call__(self, window: Window, tables: Tables, seed: int) -> tuple[float, Tables]:
        """The loss of a window whose known tags are the gold ones, and the tables' gradients."""
        if not all(np.isfinite(table).all() for table in tables):
            raise ValueError(
                "Training has diverged: the model's scores are no longer finite. "
                "Lower training.optimizer.learn_rate."
            )
        graph = window.graph(tables, masked=self.masked, clamped=False)
        scores = [torch.from_numpy(a).requires_grad_() for a in (graph.unary, graph.pairwise)]
        gold = np.zeros(len(window), dtype=np.int64)
        gold[window.words] = window.known[window.words]
        with torch.enable_grad():
            tracked = DocGraph(scores[0], graph.edges, scores[1], graph.n_transitions)
            loss = self.loss(tracked, gold, seed)
        d_unary, d_pairwise = (d.numpy() for d in torch.autograd.grad(loss, scores))
        return loss.item(), Tables(d_unary, *np.split(d_pairwise, [graph.n_transitions]))


@dataclass(frozen=True)
class SampleRank(Objective):
    cycles: int
    margin: float
    pairwise_weight: float
    gold_weight: float
    average_gold: bool
    chain_weight: float
    blocks: str

    def loss(self, graph: DocGraph, gold: Indices, seed: int) -> torch.Tensor:
        blocks = graph.blocks(self.blocks)
        # The gold term counts every factor at every step of a cycle. Averaged over those steps,
        # it weighs the same against the pairwise term in a Doc of any length.
        steps = len(gold) + len(blocks) if self.average_gold else 1
        loss = sample_rank_loss(
            graph,
            gold,
            blocks=blocks,
            seed=seed,
            cycles=self.cycles,
            margin=self.margin,
            pairwise_weight=self.pairwise_weight / self.cycles,
            gold_weight=self.gold_weight / self.cycles / steps,
        )
        return (
            loss + self.chain_weight * chain_nll(graph.chain, gold) if self.chain_weight else loss
        )


@registry.misc("spacy_nsr.SampleRank.v1")
def make_sample_rank(
    cycles: int = 10,
    margin: float = 6.0,
    pairwise_weight: float = 1.0,
    gold_weight: float = 1.0,
    average_gold: bool = True,
    chain_weight: float = 1.0,
    blocks: str = "all",
) -> Objective:
    """Neural SampleRank, plus `chain_weight` times the likelihood loss of the bare chain.

    `blocks` names the edges whose two ends are also resampled together.
    """
    check_int("cycles", cycles)
    check_number("margin", margin, zero=False)
    check_number("pairwise_weight", pairwise_weight)
    check_number("gold_weight", gold_weight)
    if not pairwise_weight and not gold_weight:
        refuse("gold_weight", gold_weight, "above 0 when 'pairwise_weight' is 0")
    check_bool("average_gold", average_gold)
    check_number("chain_weight", chain_weight)
    check_choice("blocks", blocks, BLOCK_CHOICES)
    return SampleRank(
        cycles, margin, pairwise_weight, gold_weight, average_gold, chain_weight, blocks
    )


@dataclass(frozen=True)
class ChainLikelihood(Objective):
    masked: bool

    def loss(self, graph: DocGraph, gold: Indices, seed: int) -> torch.Tensor:
        return chain_nll(graph, gold)


@registry.misc("spacy_nsr.ChainLikelihood.v1")
def make_chain_likelihood(masked: bool = True) -> Objective:
    """The exact negative log-likelihood, for a model with no skip edges.

    `masked` forbids illegal tags. Without it, and with no transition scores, this is a softmax.
    """
    check_bool("masked", masked)
    return ChainLikelihood(masked)
