import itertools

import numpy as np
import pytest
import torch
from scipy import stats

from spacy_nsr.crf import FactorGraph, map_decode, sample_rank_loss
from tests.crf import oracles
from tests.crf.traces import sample_rank_trace


def as_leaves(graph, dtype=torch.float64):
    unary, pairwise = (
        torch.tensor(scores, dtype=dtype, requires_grad=True)
        for scores in (graph.unary, graph.pairwise)
    )
    return FactorGraph(unary, graph.edges, pairwise)


def replay(graph, gold, target, states, margin=1.0, pairwise_weight=1.0, gold_weight=1.0):
    """Algorithm 2 as the paper writes it, scoring every sample from scratch."""

    def scores(labellings):
        first, second = labellings[:, graph.edges[:, 0]], labellings[:, graph.edges[:, 1]]
        unary = graph.unary[np.arange(len(gold)), labellings].sum(1)
        return unary + graph.pairwise[np.arange(len(graph.edges)), first, second].sum(1)

    references = np.where(gold[np.arange(len(gold)), states], states, target)
    errors = (states != references).sum(1).tolist()
    sample_scores, reference_scores = scores(states).unbind(), scores(references).unbind()
    loss = 0 * sample_scores[0]
    for before, now in itertools.pairwise(range(len(states))):
        if errors[now] != errors[before]:
            better, worse = sorted((before, now), key=errors.__getitem__)
            lead = sample_scores[better] - sample_scores[worse]
            loss = (
                loss + pairwise_weight * (margin * (errors[worse] - errors[better]) - lead).relu()
            )
        if errors[now] and reference_scores[now].isfinite():
            lead = reference_scores[now] - sample_scores[now]
            loss = loss + gold_weight * (margin * errors[now] - lead).relu()
    return loss


@pytest.mark.parametrize("choices", [0.0, 0.3])
@pytest.mark.parametrize(
    ("forbidden", "unknown", "terms"),
    [
        (0.0, 0.0, {}),
        (0.0, 0.4, {"margin": 2.5, "pairwise_weight": 0.7, "gold_weight": 0.2}),
        (0.3, 0.0, {"gold_weight": 0.0}),
        (0.3, 0.4, {"pairwise_weight": 0.0, "margin": 0.0}),
        (0.3, 0.4, {}),
    ],
)
def test_loss_and_gradient_match_a_replay_under_autograd(simd, forbidden, unknown, terms, choices):
    rng = np.random.default_rng(1)
    total = 0.0
    graphs = oracles.small_graphs(oracles.loopy_edges, repeats=2, forbidden=forbidden)
    for seed, graph in enumerate(graphs):
        gold = oracles.random_sets(rng, graph, unknown, choices)
        pairs = itertools.permutations(range(len(gold)), 2)
        sampling = {"blocks": [p for p in pairs if rng.random() < 0.3], "seed": seed, "cycles": 4}
        states = sample_rank_trace(graph, gold, **sampling).states
        assert len(states) == 1 + 4 * (len(gold) + len(sampling["blocks"]))
        ours, theirs = as_leaves(graph), as_leaves(graph)
        loss = sample_rank_loss(ours, gold, **sampling, **terms)
        expected = replay(theirs, gold, oracles.best_inside(graph, gold), states, **terms)
        (-0.5 * loss).backward()
        (-0.5 * expected).backward()
        assert loss.item() == pytest.approx(expected.item(), rel=1e-6, abs=1e-5)
        np.testing.assert_allclose(ours.unary.grad, theirs.unary.grad, atol=1e-4)
        np.testing.assert_allclose(ours.pairwise.grad, theirs.pairwise.grad, atol=1e-4)
        total += loss.item()
    assert total > 10


def test_start_copies_a_uniformly_random_share_of_gold():
    n, n_labels = 2000, 4
    graph = oracles.with_scores(np.random.default_rng(0), n, n_labels, [])
    gold = np.where(np.arange(n) < 1500, 2, -1)
    starts = np.array(
        [sample_rank_trace(graph, gold, seed=seed, cycles=0).states[0] for seed in range(400)]
    )
    copied = ((starts[:, :1500] == 2).mean(1) - 1 / n_labels) / (1 - 1 / n_labels)
    assert stats.kstest(copied, "uniform").pvalue > 1e-3
    assert stats.chisquare(np.bincount(starts[:, 1500:].ravel())).pvalue > 1e-3


def test_nothing_is_learnt_from_unknown_gold():
    graph = as_leaves(oracles.with_scores(np.random.default_rng(0), 3, 4, [(0, 1), (1, 2)]))
    loss = sample_rank_loss(graph, [-1, -1, -1], blocks=[(0, 2)])
    loss.backward()
    assert loss.item() == 0
    assert not graph.unary.grad.any()
    assert not graph.pairwise.grad.any()


def test_descent_makes_gold_the_best_labelling(simd):
    rng = np.random.default_rng(0)
    graph = as_leaves(oracles.with_scores(rng, 12, 5, oracles.loopy_edges(rng, 12)))
    gold = rng.integers(5, size=12)
    assert (map_decode(graph).labels != gold).any()
    for seed in range(40):
        loss = sample_rank_loss(graph, gold, blocks=graph.edges[:5], seed=seed)
        tables = graph.unary, graph.pairwise
        for table, gradient in zip(tables, torch.autograd.grad(loss, tables), strict=True):
            table.data -= 0.01 * gradient
    assert (map_decode(graph).labels == gold).all()


def test_descent_brings_the_best_labelling_inside_the_sets(simd):
    rng = np.random.default_rng(0)
    graph = as_leaves(oracles.with_scores(rng, 12, 6, oracles.loopy_edges(rng, 12)))
    gold = rng.permuted(np.tile(np.arange(6) < 2, (12, 1)), axis=1)
    assert not gold[np.arange(12), map_decode(graph).labels].all()
    for seed in range(40):
        loss = sample_rank_loss(graph, gold, seed=seed)
        tables = graph.unary, graph.pairwise
        for table, gradient in zip(tables, torch.autograd.grad(loss, tables), strict=True):
            table.data -= 0.01 * gradient
    assert gold[np.arange(12), map_decode(graph).labels].all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_gradients_come_back_in_the_type_of_the_scores(dtype):
    graph = as_leaves(oracles.with_scores(np.random.default_rng(0), 3, 4, [(0, 1)]), dtype)
    loss = sample_rank_loss(graph, torch.tensor([0, 1, 2]))
    loss.backward()
    assert loss.shape == ()
    assert loss.dtype == torch.promote_types(dtype, torch.float32)
    assert graph.unary.grad.dtype == graph.pairwise.grad.dtype == dtype
    assert graph.unary.grad.any()


def test_a_shared_table_gets_the_sum_of_its_edges_gradients():
    graph = oracles.with_scores(np.random.default_rng(0), 4, 3, [(0, 1), (1, 2), (2, 3)])
    graph.pairwise[:] = graph.pairwise[0]
    separate = as_leaves(graph)
    shared = torch.tensor(graph.pairwise[0], requires_grad=True)
    for each in (separate, FactorGraph(graph.unary, graph.edges, shared.expand(3, 3, 3))):
        sample_rank_loss(each, [0, 1, 2, 0]).backward()
    assert shared.grad.any()
    np.testing.assert_allclose(shared.grad, separate.pairwise.grad.sum(0))
