import itertools

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from spacy_nsr.crf import FactorGraph, map_decode, marginals, marginals_at
from tests.crf import oracles


@pytest.mark.parametrize(
    ("forbidden", "scale", "temperature"),
    [(0.0, 1.0, 1.0), (0.5, 1.0, 0.5), (0.3, 30.0, 1.0), (0.3, 300.0, 2.0)],
)
def test_forests_match_enumeration(simd, forbidden, scale, temperature):
    for graph in oracles.small_graphs(oracles.forest_edges, forbidden=forbidden, scale=scale):
        _, nodes, edges = oracles.exact_marginals(graph, temperature=temperature)
        result = marginals(graph, temperature=temperature)
        np.testing.assert_allclose(result.nodes, nodes, atol=2e-6 * scale)
        np.testing.assert_allclose(result.edges, edges, atol=2e-6 * scale)
        assert not result.edges[np.isinf(graph.pairwise)].any()


def plain_belief_propagation(graph):
    tables = {}
    for (i, j), table in zip(graph.edges, graph.pairwise.astype("d"), strict=True):
        tables[i, j] = tables.get((i, j), 0) + table
        tables[j, i] = tables[i, j].T
    messages = {arc: np.zeros(graph.unary.shape[1]) for arc in tables}

    def belief(i, without=None):
        return graph.unary[i] + sum(m for (k, j), m in messages.items() if j == i and k != without)

    for _, (i, j) in itertools.product(range(25), tables):
        message = np.logaddexp.reduce(belief(i, without=j)[:, None] + tables[i, j], axis=0)
        messages[i, j] = message - message.max()
    nodes = [softmax(belief(i)) for i in range(len(graph.unary))]
    edges = [softmax(belief(i, j)[:, None] + belief(j, i) + tables[i, j]) for i, j in graph.edges]
    return np.array(nodes), np.reshape(edges, graph.pairwise.shape)


@pytest.mark.parametrize("forbidden", [0.0, 0.1])
def test_loops_reach_the_fixed_point_of_belief_propagation(simd, forbidden):
    for graph in oracles.small_graphs(
        oracles.loopy_edges, repeats=1, scale=0.5, forbidden=forbidden
    ):
        nodes, edges = plain_belief_propagation(graph)
        result = marginals(graph)
        np.testing.assert_allclose(result.nodes, nodes, atol=2e-4)
        np.testing.assert_allclose(result.edges, edges, atol=2e-4)


@pytest.mark.parametrize("scale", [1.0, 300.0])
def test_log_marginals_of_a_labelling_match_enumeration_on_forests(simd, scale):
    rng, temperatures = np.random.default_rng(0), [0.5, 4.0]
    for graph in oracles.small_graphs(oracles.forest_edges, repeats=2, forbidden=0.3, scale=scale):
        labels = oracles.random_gold(rng, graph)
        labellings = oracles.all_labellings(graph)
        agrees = (labellings == labels).T
        events = [*agrees, *(agrees[i] & agrees[j] for i, j in graph.edges)]
        results = np.hstack(marginals_at(graph, labels, temperatures))
        for temperature, result in zip(temperatures, results, strict=True):
            scores = oracles.score(graph, labellings) / temperature
            expected = [np.logaddexp.reduce(scores[event]) for event in events] - logsumexp(scores)
            np.testing.assert_allclose(result, expected, atol=1e-5 * scale)


def test_log_marginals_of_a_labelling_are_close_to_the_full_ones_on_loops(simd):
    for graph in oracles.small_graphs(oracles.loopy_edges, scale=0.5):
        labels, full = map_decode(graph).labels, marginals(graph)
        [nodes], [edges] = marginals_at(graph, labels, [1.0])
        cells = np.arange(len(edges)), *labels[graph.edges].T
        np.testing.assert_allclose(
            np.exp(nodes), full.nodes[np.arange(len(nodes)), labels], atol=0.01
        )
        np.testing.assert_allclose(np.exp(edges), full.edges[cells], atol=0.01)


def test_near_certainty_differs_from_certainty(simd):
    graph = FactorGraph([[0.0, -30.0]], [], [])
    assert marginals_at(graph, [0], [1.0])[0].item() == pytest.approx(-np.exp(-30), rel=1e-5, abs=0)


@pytest.mark.parametrize("forbidden", [0.0, 0.4])
def test_extreme_scores_on_a_clique_still_give_probabilities(simd, forbidden):
    edges = list(itertools.combinations(range(25), 2))
    graph = oracles.with_scores(
        np.random.default_rng(0), 25, 5, edges, scale=500, forbidden=forbidden
    )
    result = marginals(graph, temperature=0.25)
    np.testing.assert_allclose(result.nodes.sum(1), 1, atol=1e-5)
    np.testing.assert_allclose(result.edges.sum((1, 2)), 1, atol=1e-5)
    for logs in marginals_at(graph, map_decode(graph).labels, [0.25, 1.0, 8.0]):
        assert np.isfinite(logs).all()
        assert (logs <= 0).all()
