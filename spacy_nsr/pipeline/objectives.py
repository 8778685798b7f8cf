"""What training minimises."""

import random
from dataclasses import dataclass

import numpy as np
from spacy.util import registry

from ..arrays import Flags
from ..batch import OUTSIDE_TAG, Factors
from ..crf.losses import LossAndGradients, chain_nll_gradient, sample_rank_gradient
from ..settings import check_bool, check_choice, check_int, check_number, refuse
from ..threads import map_threads
from .graphs import BLOCK_CHOICES, DocGraph, make_graph
from .tags import TagScheme


class Objective:
    # Growing an entity under the mask takes two changes at once, so a sampler could not move.
    masked = False

    def loss(self, graph: DocGraph, gold: Flags, seed: int) -> LossAndGradients:
        raise NotImplementedError

    def __call__(
        self, factors: Factors, gold: Flags, scheme: TagScheme, n_threads: int
    ) -> tuple[float, Factors]:
        """The loss of a batch's scores, given each token's allowed tags, and their gradient."""
        if not all(np.isfinite(part).all() for part in (factors.unary, *factors.tables.values())):
            raise ValueError(
                "Training has diverged: the model's scores are no longer finite. "
                "Lower training.optimizer.learn_rate."
            )
        gold, gradient = gold.copy(), factors.zeros()
        gold[~factors.batch.on_chain] = np.arange(len(scheme)) == OUTSIDE_TAG

        def add_window(job: tuple[Factors, Factors, int]) -> float:
            window, d_window, seed = job
            graph = make_graph(window, scheme, masked=self.masked, clamped=False)
            allowed = gold[window.batch.start :][: len(window.batch)]
            loss, d_window.unary[:], d_pairwise = self.loss(graph, allowed, seed)
            d_chain, *d_links = d_window.tables.values()
            d_chain[:], d_pairwise = d_pairwise[: len(d_chain)], d_pairwise[graph.n_transitions :]
            for d_tables in d_links:
                d_tables[:], d_pairwise = np.split(d_pairwise, [len(d_tables)])
            return loss

        pairs = zip(factors.windows(), gradient.windows(), strict=True)
        jobs = [(*pair, random.getrandbits(63)) for pair in pairs]
        return sum(map_threads(add_window, jobs, n_threads)), gradient


@dataclass(frozen=True)
class SampleRank(Objective):
    cycles: int
    margin: float
    pairwise_weight: float
    gold_weight: float
    average_gold: bool
    chain_weight: float
    blocks: str

    def loss(self, graph: DocGraph, gold: Flags, seed: int) -> LossAndGradients:
        blocks = graph.blocks(self.blocks)
        # The gold term counts every factor at every step of a cycle. Averaged over those steps,
        # it weighs the same against the pairwise term in a Doc of any length.
        steps = len(gold) + len(blocks) if self.average_gold else 1
        weights = self.pairwise_weight / self.cycles, self.gold_weight / self.cycles / steps
        loss, d_unary, d_pairwise = sample_rank_gradient(
            graph, gold, blocks, seed, self.cycles, self.margin, *weights
        )
        if self.chain_weight:
            chain_loss, chain_unary, chain_pairwise = chain_nll_gradient(graph.chain, gold)
            loss += self.chain_weight * chain_loss
            d_unary += self.chain_weight * chain_unary
            d_pairwise[: graph.n_transitions] += self.chain_weight * chain_pairwise
        return loss, d_unary, d_pairwise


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

    def loss(self, graph: DocGraph, gold: Flags, seed: int) -> LossAndGradients:
        return chain_nll_gradient(graph, gold)


@registry.misc("spacy_nsr.ChainLikelihood.v1")
def make_chain_likelihood(masked: bool = True) -> Objective:
    """The exact negative log-likelihood, for a model with no skip edges.

    `masked` forbids illegal tags. Without it, and with no transition scores, this is a softmax.
    """
    check_bool("masked", masked)
    return ChainLikelihood(masked)
