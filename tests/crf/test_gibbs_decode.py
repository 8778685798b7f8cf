from collections import Counter

import numpy as np
import pytest

from spacy_nsr.crf import FactorGraph, gibbs_decode
from tests.crf import oracles
from tests.crf.traces import gibbs_trace


@pytest.mark.parametrize("forbidden", [0.0, 0.3])
@pytest.mark.parametrize("runs", [1, 3, 4])
def test_the_result_is_the_vote_of_each_runs_best_sample(simd, runs, forbidden):
    rng, outcomes = np.random.default_rng(0), Counter()
    for seed in range(40):
        graph = oracles.with_scores(rng, 7, 3, oracles.loopy_edges(rng, 7), forbidden=forbidden / 2)
        schedule = {"cycles": 2, "temperature": 8.0, "annealing": 0.9, "runs": runs}
        sampling = {"blocks": graph.edges[:2], "seed": seed, **schedule}
        chains = gibbs_trace(graph, **sampling).states.reshape(runs, -1, 7)
        assert np.isfinite(oracles.score(graph, chains)).all()
        bests = [chain[oracles.score(graph, chain).argmax()] for chain in chains]
        bests.sort(key=lambda labels: -oracles.score(graph, labels))
        vote = [Counter(column).most_common(1)[0][0] for column in np.transpose(bests)]
        allowed = np.isfinite(oracles.score(graph, vote))
        result = gibbs_decode(graph, **sampling)
        assert result.labels.tolist() == list(vote if allowed else bests[0])
        assert result.score == pytest.approx(oracles.score(graph, result.labels), abs=1e-4)
        outcomes[allowed] += 1
    assert bool(outcomes[False]) == (forbidden > 0 and runs > 1)


def test_the_papers_schedule_usually_finds_the_best_labelling(simd):
    found = [
        gibbs_decode(graph, blocks=graph.edges).score > oracles.best_score(graph) - 1e-4
        for graph in oracles.small_graphs(oracles.loopy_edges)
    ]
    assert np.mean(found) > 0.9


def test_blocks_cross_a_barrier_that_single_variables_cannot(simd):
    same = np.where(np.eye(2), 0, -np.inf)
    graph = FactorGraph([[1.0, 0.0], [0.0, 3.0]], [(0, 1)], [same])
    assert gibbs_decode(graph).labels.tolist() == [0, 0]
    assert gibbs_decode(graph, blocks=[(1, 0)]).labels.tolist() == [1, 1]


def test_a_schedule_that_freezes_is_harmless(simd):
    graph = oracles.with_scores(np.random.default_rng(0), 2, 5, [(0, 1)], forbidden=0.3)
    result = gibbs_decode(graph, blocks=[(0, 1)], cycles=500, annealing=1e-3)
    assert result.score == pytest.approx(oracles.best_score(graph))


def test_the_seed_decides_the_result(simd):
    graph = oracles.with_scores(np.random.default_rng(0), 50, 5, [])
    first, again, *others = (
        gibbs_decode(graph, seed=seed, cycles=1).labels.tolist() for seed in (7, 7, 8, -1, 2**70)
    )
    assert first == again
    assert first not in others
