import numpy as np
import pytest
import torch

from spacy_nsr.crf import FactorGraph, chain_nll
from tests.crf import oracles


@pytest.mark.parametrize("choices", [0.0, 0.4])
@pytest.mark.parametrize(
    ("forbidden", "unknown", "scale"),
    [(0.0, 0.0, 1.0), (0.0, 0.4, 1.0), (0.5, 0.0, 1.0), (0.5, 0.4, 1.0), (0.3, 0.4, 200.0)],
)
def test_loss_and_gradient_match_enumeration(simd, forbidden, unknown, scale, choices):
    rng = np.random.default_rng(0)
    for graph in oracles.small_graphs(oracles.chain_edges, forbidden=forbidden, scale=scale):
        gold = oracles.random_sets(rng, graph, unknown, choices)
        agreeing = oracles.inside(graph, gold)
        free, clamped = oracles.exact_marginals(graph), oracles.exact_marginals(graph, agreeing)
        unary = torch.tensor(graph.unary, requires_grad=True)
        pairwise = torch.tensor(graph.pairwise, requires_grad=True)
        loss = chain_nll(FactorGraph(unary, graph.edges, pairwise), gold)
        (2 * loss).backward()
        assert loss.item() == pytest.approx(free[0] - clamped[0], abs=1e-5 * scale)
        np.testing.assert_allclose(unary.grad / 2, free[1] - clamped[1], atol=2e-6 * scale)
        np.testing.assert_allclose(pairwise.grad / 2, free[2] - clamped[2], atol=2e-6 * scale)


def test_a_long_chain_matches_the_forward_algorithm_in_double_precision(simd):
    rng, n = np.random.default_rng(0), 3000
    graph = oracles.with_scores(rng, n, 17, [(i, i + 1) for i in range(n - 1)], scale=5.0)
    gold = rng.integers(17, size=n)
    forward = graph.unary[0].astype("d")
    for table, unary in zip(graph.pairwise, graph.unary[1:], strict=True):
        forward = np.logaddexp.reduce(forward[:, None] + table, axis=0) + unary
    expected = np.logaddexp.reduce(forward) - oracles.score(graph, gold)
    assert chain_nll(graph, gold).item() == pytest.approx(expected, rel=2e-7)


def test_backward_can_be_repeated_but_not_differentiated():
    unary = torch.zeros(1, 2, requires_grad=True)
    loss = chain_nll(FactorGraph(unary, [], []), [0])
    loss.backward(retain_graph=True)
    loss.backward(retain_graph=True)
    assert unary.grad.tolist() == [[-1, 1]]
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(loss, unary, create_graph=True)


@pytest.mark.parametrize("edges", [[(0, 1), (1, 2), (2, 0)], [(0, 1), (0, 2), (0, 3)]])
def test_loops_and_forks_are_refused(edges):
    graph = oracles.with_scores(np.random.default_rng(0), 4, 3, edges)
    with pytest.raises(ValueError, match="made of chains"):
        chain_nll(graph, [0, 0, 0, 0])
