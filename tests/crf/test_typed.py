"""Typed tables against their dense expansions, and against enumeration."""

import itertools

import numpy as np
import pytest
from scipy.stats import chisquare

from spacy_nsr.crf import FactorGraph, gibbs_decode, map_decode, marginals, marginals_at, typed
from spacy_nsr.crf.graph import TypedGraph
from spacy_nsr.crf.losses import chain_nll_gradient, sample_rank_gradient
from tests.crf import oracles, traces

# (variables, types) small enough to enumerate, with labels on both sides of every vector width.
SIZES = [(1, 1), (3, 0), (5, 1), (4, 2), (4, 3), (3, 4), (3, 5), (3, 8), (2, 18), (2, 67)]


def with_scores(rng, n, n_types, edges, *, scale=1.0, forbidden=0.0):
    """Labelling everything 0 stays allowed."""
    edges = np.array(edges, dtype=int).reshape(-1, 2)
    unary = rng.normal(scale=scale, size=(n, 1 + 4 * n_types)).astype("f")
    tables = rng.normal(scale=scale, size=(len(edges), 41 + n_types)).astype("f")
    unary[:, 1:][rng.random((n, 4 * n_types)) < forbidden / 2] = -np.inf
    tables[:, :40][rng.random((len(edges), 40)) < forbidden] = -np.inf
    return TypedGraph(unary, edges, tables)


def small_graphs(make_edges, **options):
    rng = np.random.default_rng(0)
    for n, n_types in SIZES * 2:
        graph = with_scores(rng, n, n_types, make_edges(rng, n), **options)
        yield graph, FactorGraph(graph.unary, graph.edges, typed.expand(graph.pairwise))


def folded(dense_values, n_types):
    """Sum values for dense cells into the typed numbers that those cells are made of."""
    return np.einsum("eab,cab->ec", dense_values, typed.expand(np.eye(41 + n_types)))


def test_expanding_follows_the_definition():
    table = np.random.default_rng(0).normal(size=44)
    same, other = table[:32].reshape(2, 4, 4)
    dense = typed.expand(table)
    assert dense[0, 0] == table[40]
    for k, p, m, q in itertools.product(range(3), range(4), repeat=2):
        a, b = 1 + 4 * k + p, 1 + 4 * m + q
        assert dense[a, b] == (same[p, q] + table[41 + k] if k == m else other[p, q])
        assert (dense[0, b], dense[a, 0]) == (table[32 + q], table[36 + p])


@pytest.mark.parametrize(("forbidden", "scale"), [(0.0, 1.0), (0.4, 1.0), (0.2, 100.0)])
@pytest.mark.parametrize("make_edges", [oracles.forest_edges, oracles.loopy_edges])
def test_map_decode_proves_the_best_labelling(simd, make_edges, forbidden, scale):
    for graph, dense in small_graphs(make_edges, forbidden=forbidden, scale=scale):
        result, best = map_decode(graph), oracles.best_score(dense)
        assert result.optimal
        assert oracles.score(dense, result.labels) == pytest.approx(best, abs=1e-4 * scale)
        assert result.score == pytest.approx(best, abs=1e-4 * scale)


@pytest.mark.parametrize(("forbidden", "scale"), [(0.0, 1.0), (0.4, 1.0), (0.2, 40.0)])
def test_marginals_on_forests_are_exact(simd, forbidden, scale):
    for graph, dense in small_graphs(oracles.forest_edges, forbidden=forbidden, scale=scale):
        _, nodes, edges = oracles.exact_marginals(dense, temperature=2.0)
        found = marginals(graph, temperature=2.0)
        np.testing.assert_allclose(found.nodes, nodes, atol=2e-4)
        np.testing.assert_allclose(found.edges, folded(edges, nodes.shape[1] // 4), atol=2e-4)


def test_marginals_on_loops_are_those_of_dense_tables(simd):
    for graph, dense in small_graphs(oracles.loopy_edges, scale=0.5, forbidden=0.1):
        np.testing.assert_allclose(marginals(graph).nodes, marginals(dense).nodes, atol=1e-3)
        labels = map_decode(graph).labels
        ours, theirs = (np.hstack(marginals_at(g, labels, [1.0, 4.0])) for g in (graph, dense))
        np.testing.assert_allclose(ours, theirs, atol=0.03)


@pytest.mark.parametrize(("forbidden", "scale"), [(0.0, 1.0), (0.4, 1.0), (0.2, 40.0)])
def test_the_chain_likelihood_and_its_gradient(simd, forbidden, scale):
    rng = np.random.default_rng(1)
    for graph, dense in small_graphs(oracles.chain_edges, forbidden=forbidden, scale=scale):
        gold = oracles.random_sets(rng, dense, 0.3, choices=rng.choice([0, 0.4]))
        fitting = oracles.inside(dense, gold)
        free, clamped = oracles.exact_marginals(dense), oracles.exact_marginals(dense, fitting)
        loss, d_unary, d_tables = chain_nll_gradient(graph, gold)
        assert loss == pytest.approx(free[0] - clamped[0], abs=2e-4 * scale)
        np.testing.assert_allclose(d_unary, free[1] - clamped[1], atol=2e-4)
        expected = folded(free[2] - clamped[2], d_unary.shape[1] // 4)
        np.testing.assert_allclose(d_tables, expected, atol=2e-4)


@pytest.mark.parametrize("choices", [0.0, 0.3])
def test_sample_rank_is_the_hinge_loss_of_its_own_samples(simd, choices):
    rng = np.random.default_rng(2)
    for graph, dense in small_graphs(oracles.loopy_edges):
        gold, n_types = oracles.random_sets(rng, dense, 0, choices), graph.unary.shape[1] // 4
        variables = np.arange(len(gold))
        states = traces.sample_rank_trace(graph, gold, blocks=graph.edges, cycles=3).states
        loss, d_unary, d_dense = 0.0, np.zeros(dense.unary.shape), np.zeros(dense.pairwise.shape)
        references = np.where(gold[variables, states], states, oracles.best_inside(dense, gold))
        for pair in [*itertools.pairwise(states), *zip(references[1:], states[1:], strict=True)]:
            right = [gold[variables, state].sum() for state in pair]
            worse, better = pair if right[0] < right[1] else pair[::-1]
            margin = abs(right[0] - right[1])
            hinge = margin + oracles.score(dense, worse) - oracles.score(dense, better)
            if margin and hinge > 0:
                loss += hinge
                for state, sign in ((worse, 1), (better, -1)):
                    d_unary[variables, state] += sign
                    d_dense[(np.arange(len(d_dense)), *state[dense.edges].T)] += sign
        found = sample_rank_gradient(graph, gold, graph.edges, 0, 3, 1.0, 1.0, 1.0)
        assert found[0] == pytest.approx(loss, rel=1e-4, abs=1e-4)
        np.testing.assert_allclose(found[1], d_unary, atol=1e-4)
        np.testing.assert_allclose(found[2], folded(d_dense, n_types), atol=1e-4)


@pytest.mark.parametrize("n_types", [1, 2, 5])
@pytest.mark.parametrize("edges", [[(0, 1)], [(1, 0), (0, 1)], []])
def test_pairs_are_drawn_from_their_joint_distribution(simd, n_types, edges):
    graph = with_scores(np.random.default_rng(n_types), 2, n_types, edges, scale=0.4, forbidden=0.2)
    trace = traces.gibbs_trace(graph, blocks=[(0, 1)], cycles=30_000)
    drawn, n_labels = trace.states[(trace.blocks >= 0).all(axis=1)], graph.unary.shape[1]
    counts = np.bincount(drawn @ [n_labels, 1], minlength=n_labels**2)
    dense = FactorGraph(graph.unary, graph.edges, typed.expand(graph.pairwise))
    weights = np.exp(oracles.score(dense, oracles.all_labellings(dense)))
    assert not counts[weights == 0].any()
    expected = weights[weights > 0] / weights.sum() * len(drawn)
    assert chisquare(counts[weights > 0], expected).pvalue > 1e-4


def test_gibbs_decoding_finds_the_best_of_small_graphs(simd):
    hits = []
    for graph, dense in small_graphs(oracles.loopy_edges, scale=2.0):
        result = gibbs_decode(graph, blocks=graph.edges, runs=1)
        assert result.score == pytest.approx(oracles.score(dense, result.labels), abs=1e-3)
        hits.append(result.score > oracles.best_score(dense) - 1e-3)
    assert np.mean(hits) >= 0.8


def test_tables_of_the_wrong_size_are_refused():
    for n_labels, size in ((9, 42), (8, 43)):
        with pytest.raises(ValueError, match=r"pairwise|labels"):
            map_decode(TypedGraph(np.zeros((2, n_labels)), [[0, 1]], np.zeros((1, size))))
