import itertools

import numpy as np
import pytest

from spacy_nsr.crf import FactorGraph, map_decode
from tests.crf import oracles


def check_against_enumeration(graph, result, scale=1.0):
    best, slack = oracles.best_score(graph), 1e-4 * scale
    assert np.isfinite(result.score)
    assert result.score == pytest.approx(oracles.score(graph, result.labels), abs=slack)
    assert result.bound >= max(best - slack, result.score)
    assert result.optimal == (result.bound - result.score < slack)
    if result.optimal:
        assert result.score == pytest.approx(best, abs=slack)


@pytest.mark.parametrize("forbidden", [0.0, 0.5])
@pytest.mark.parametrize("make_edges", [oracles.chain_edges, oracles.forest_edges])
def test_forests_are_solved_in_one_sweep(simd, make_edges, forbidden):
    for graph in oracles.small_graphs(make_edges, forbidden=forbidden):
        result = map_decode(graph, max_sweeps=1)
        assert result.optimal
        check_against_enumeration(graph, result)


@pytest.mark.parametrize(("forbidden", "scale"), [(0.0, 1.0), (0.5, 1.0), (0.2, 300.0)])
@pytest.mark.parametrize("max_sweeps", [1, 100])
def test_bounds_and_proofs_hold_on_loops(simd, forbidden, scale, max_sweeps):
    proofs = []
    for graph in oracles.small_graphs(
        oracles.loopy_edges, repeats=8, forbidden=forbidden, scale=scale
    ):
        result = map_decode(graph, max_sweeps=max_sweeps)
        check_against_enumeration(graph, result, scale)
        proofs.append(result.optimal)
    assert np.mean(proofs) > (0.7 if max_sweeps == 100 else 0.4)


def test_a_frustrated_loop_is_proved_by_branching(simd):
    graph = oracles.colouring([(0, 1), (1, 2), (0, 2)], 3, 2)
    graph.pairwise = np.maximum(graph.pairwise, -1)
    result = map_decode(graph)
    assert (result.score, result.optimal) == (-1, True)
    assert result.bound == pytest.approx(-1, abs=1e-5)


def test_no_single_change_improves_an_unproved_labelling(simd):
    rng = np.random.default_rng(0)
    graph = oracles.with_scores(rng, 14, 4, list(itertools.combinations(range(14), 2)))
    result = map_decode(graph, max_sweeps=1)
    assert not result.optimal
    for variable, label in itertools.product(range(14), range(4)):
        changed = result.labels.copy()
        changed[variable] = label
        assert oracles.score(graph, changed) <= result.score + 1e-4


def test_search_finds_a_colouring_where_messages_say_nothing(simd):
    rng = np.random.default_rng(0)
    hidden = rng.integers(3, size=80)
    pairs = itertools.combinations(range(80), 2)
    edges = [(i, j) for i, j in pairs if hidden[i] != hidden[j] and rng.random() < 0.09]
    result = map_decode(oracles.colouring(edges, 80, 3))
    assert all(result.labels[i] != result.labels[j] for i, j in edges)
    assert result.optimal


def test_it_raises_exactly_when_nothing_is_allowed(simd):
    rng = np.random.default_rng(0)
    outcomes = []
    for _ in range(150):
        graph = oracles.with_scores(rng, 6, 3, oracles.loopy_edges(rng, 6))
        graph.pairwise[rng.random(graph.pairwise.shape) < 0.38] = -np.inf
        outcomes.append(np.isfinite(oracles.best_score(graph)))
        if outcomes[-1]:
            check_against_enumeration(graph, map_decode(graph))
        else:
            with pytest.raises(ValueError, match="has no allowed labelling"):
                map_decode(graph)
    assert 0.2 < np.mean(outcomes) < 0.8


def test_a_long_chain_keeps_small_differences(simd):
    n = 20_000
    best = np.random.default_rng(0).integers(3, size=n)
    unary = np.full((n, 3), 100, "f")
    unary[np.arange(n), best] += 0.001
    edges = np.stack([np.arange(n - 1), np.arange(1, n)], axis=1)
    result = map_decode(FactorGraph(unary, edges, np.zeros((n - 1, 3, 3))))
    assert (result.labels == best).all()
