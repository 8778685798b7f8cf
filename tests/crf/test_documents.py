"""Graphs shaped like documents, too large to enumerate."""

import numpy as np
import pytest

from benchmarks.kernel import solve_with_highs, synthetic_document
from spacy_nsr.crf import FactorGraph, map_decode, marginals_at
from tests.crf import oracles


@pytest.fixture(scope="module")
def solved_documents():
    rng = np.random.default_rng(0)
    graphs = [synthetic_document(rng, 70, 1, n_names=2, noise=noise) for noise in (1, 2, 3) * 2]
    return [(graph, solve_with_highs(graph)[0]) for graph in graphs]


@pytest.mark.parametrize("max_sweeps", [1, 100])
def test_map_decode_agrees_with_integer_programming(simd, solved_documents, max_sweeps):
    proofs = []
    for graph, optimum in solved_documents:
        result = map_decode(graph, max_sweeps=max_sweeps)
        assert result.score - 1e-4 <= optimum <= result.bound + 1e-4
        assert not result.optimal or result.score == pytest.approx(optimum, abs=1e-4)
        proofs.append(result.optimal)
    assert all(proofs) == (max_sweeps == 100)


@pytest.mark.parametrize(("n_types", "links"), [(1, 4), (4, 100), (18, 4)])
def test_one_sweep_gives_legal_tags_however_the_skip_edges_pull(simd, n_types, links):
    rng = np.random.default_rng(0)
    graph = synthetic_document(rng, 400, n_types, n_names=1, links=links)
    graph.pairwise[graph.n_transitions :] *= 200
    result = map_decode(graph, max_sweeps=1)
    assert np.isfinite(oracles.score(graph, result.labels))
    assert np.isfinite(np.hstack(marginals_at(graph, result.labels, [0.5, 4.0]))).all()


def test_documents_decoded_together_get_their_own_labels(simd, solved_documents):
    graphs = [graph for graph, _ in solved_documents]
    offsets = np.cumsum([0] + [len(graph.unary) for graph in graphs])
    joined = FactorGraph(
        np.concatenate([graph.unary for graph in graphs]),
        np.concatenate([graph.edges + offsets[k] for k, graph in enumerate(graphs)]),
        np.concatenate([graph.pairwise for graph in graphs]),
    )
    apart = np.concatenate([map_decode(graph).labels for graph in graphs])
    assert (map_decode(joined).labels == apart).all()
