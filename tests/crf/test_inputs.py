"""What every function accepts and refuses."""

import contextlib
import itertools

import numpy as np
import pytest
import torch

from spacy_nsr import crf
from spacy_nsr.crf import FactorGraph
from tests.crf import oracles


def unknown(graph):
    return np.full(len(graph.unary), -1)


def zeros(graph):
    return np.zeros(len(graph.unary), int)


CALLS = {
    "sample_rank_loss": lambda graph: crf.sample_rank_loss(graph, unknown(graph)).item(),
    "chain_nll": lambda graph: crf.chain_nll(graph, unknown(graph)).item(),
    "gibbs_decode": lambda graph: crf.gibbs_decode(graph, cycles=5).score,
    "map_decode": lambda graph: crf.map_decode(graph).score,
    "marginals": lambda graph: crf.marginals(graph).nodes[:, 0].sum(),
    "marginals_at": lambda graph: crf.marginals_at(graph, zeros(graph), [1.0])[0].sum(),
}
every_function = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def chain(**changes):
    graph = oracles.with_scores(np.random.default_rng(0), 3, 4, [(0, 1), (1, 2)])
    return FactorGraph(**{**vars(graph), **changes})


def holding(name, index, value):
    scores = getattr(chain(), name)
    scores[index] = value
    return chain(**{name: scores})


MALFORMED = [
    (chain(unary=np.zeros(3)), r"unary must have shape .* \(3,\)"),
    (chain(unary=np.zeros((3, 0))), "unary must have shape"),
    (chain(unary=np.zeros((3, 4), complex)), "unary must hold real numbers"),
    (chain(pairwise=np.zeros((1, 4, 4))), r"pairwise must have shape .*\(2, 4, 4\)"),
    (chain(pairwise=np.zeros((2, 4, 3))), "pairwise must have shape"),
    (chain(pairwise=[]), "pairwise must have shape"),
    (chain(pairwise=None), "pairwise must hold real numbers"),
    (chain(edges=[]), "pairwise must have shape"),
    (chain(edges=[0, 1]), "edges must have shape"),
    (chain(edges=np.zeros((2, 0), int)), "edges must have shape"),
    (chain(edges=[(0.0, 1.0), (1.0, 2.0)]), "edges must hold integers"),
    (chain(edges=[(0, 1), (1, 3)]), r"edges\[1\] is \(1, 3\), out of range"),
    (chain(edges=[(0, 1), (-1, 1)]), "out of range"),
    (chain(edges=[(0, 1), (1, 2**32 + 2)]), "out of range"),
    (chain(edges=[(0, 1), (2, 2)]), r"edges\[1\] joins variable 2 to itself"),
    (holding("unary", (2, 3), np.nan), r"unary\[2\] holds nan"),
    (holding("unary", (0, 0), np.inf), r"unary\[0\] holds inf"),
    (holding("pairwise", (1, 3, 3), -np.nan), r"pairwise\[1\] holds -?nan"),
    (holding("pairwise", (0, 1, 2), np.inf), r"pairwise\[0\] holds inf"),
    (holding("pairwise", (0, 1, 2), -3e38), "-inf to forbid"),
    (holding("unary", 1, -np.inf), "no allowed labelling|is forbidden"),
    (holding("pairwise", 1, -np.inf), "no allowed labelling|is forbidden"),
]


@every_function
def test_malformed_graphs_are_refused(simd, call):
    for graph, message in MALFORMED:
        with pytest.raises(ValueError, match=message):
            call(graph)


@pytest.mark.parametrize("name", ["gibbs_decode", "map_decode", "marginals"])
def test_constraints_that_only_conflict_around_a_loop_are_refused(name):
    with pytest.raises(ValueError, match="has no allowed labelling"):
        CALLS[name](oracles.colouring([(0, 1), (1, 2), (0, 2)], 3, 2))


def test_a_hopeless_search_gives_up():
    pigeonholes = oracles.colouring(list(itertools.combinations(range(21), 2)), 21, 20)
    with pytest.raises(ValueError, match="ran out of steps"):
        crf.map_decode(pigeonholes)


@pytest.mark.parametrize("loss", [crf.sample_rank_loss, crf.chain_nll])
def test_bad_gold_is_refused(loss):
    for gold, message in [
        ([0, 1], r"gold must have shape \[variables\] = \(3,\)"),
        ([0, 1, 4], r"gold\[2\] is 4, out of range"),
        ([0, -2, 1], "out of range"),
        (np.array([0, 1, 2**64 - 1], np.uint64), "out of range"),
        ([0.0, 1.0, 2.0], "must hold integers"),
        ([0, 1, 2], "gold labelling is forbidden"),
        ([0, 1, -1], "gold labelling is forbidden"),
        (np.ones((3, 5), bool), r"gold must have shape \[variables, labels\] = \(3, 4\)"),
        ([True, False, True], r"gold must have shape \[variables, labels\]"),
        (np.ones((3, 4), int), r"gold must have shape \[variables\]"),
        (np.tri(3, 4, -1, bool), r"gold\[0\] allows no label"),
        (np.array([[1, 1, 0, 0], [0, 1, 0, 0], [0, 1, 1, 0]], bool), "labelling is forbidden"),
    ]:
        with pytest.raises(ValueError, match=message):
            loss(holding("pairwise", (1, 1), -np.inf), gold)


@pytest.mark.parametrize("loss", [crf.sample_rank_loss, crf.chain_nll])
def test_gold_is_refused_just_if_its_sets_hold_no_allowed_labelling(simd, loss):
    rng, outcomes = np.random.default_rng(0), set()
    for graph in oracles.small_graphs(oracles.chain_edges, forbidden=0.7, scale=100.0):
        gold = rng.random(graph.unary.shape) < 0.5
        gold[:, 0] = True
        is_possible = np.isfinite(oracles.score(graph, oracles.inside(graph, gold))).any()
        outcomes.add(is_possible)
        if is_possible:
            assert np.isfinite(loss(graph, gold))
        else:
            with pytest.raises(ValueError, match="gold labelling is forbidden"):
                loss(graph, gold)
    assert len(outcomes) == 2


@pytest.mark.parametrize("loss", [crf.sample_rank_loss, crf.chain_nll])
def test_labels_are_short_for_sets_of_one_or_all(simd, loss):
    rng = np.random.default_rng(0)
    for graph in oracles.small_graphs(oracles.chain_edges, forbidden=0.3):
        gold = oracles.random_gold(rng, graph, unknown=0.3)
        sets = oracles.as_sets(gold, graph)
        for same in (sets, sets.tolist(), np.asfortranarray(sets), torch.tensor(sets)):
            assert loss(graph, same) == loss(graph, gold)


@pytest.mark.parametrize("blocks", [[(0, 3)], [(1, 1)], [0, 1], [(0.5, 1)]])
def test_bad_blocks_are_refused(blocks):
    with pytest.raises(ValueError, match="blocks"):
        crf.gibbs_decode(chain(), blocks=blocks)
    with pytest.raises(ValueError, match="blocks"):
        crf.sample_rank_loss(chain(), [0, 0, 0], blocks=blocks)


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [
        (crf.gibbs_decode, "cycles", -1),
        (crf.gibbs_decode, "cycles", 2.5),
        (crf.gibbs_decode, "runs", 0),
        (crf.gibbs_decode, "temperature", 0),
        (crf.gibbs_decode, "annealing", 1.5),
        (crf.gibbs_decode, "seed", None),
        (crf.map_decode, "max_sweeps", 0),
        (crf.map_decode, "max_sweeps", 2**40),
        (crf.marginals, "temperature", np.nan),
        (crf.marginals, "tolerance", -1),
        (crf.sample_rank_loss, "margin", np.inf),
        (crf.sample_rank_loss, "gold_weight", -1),
        (crf.sample_rank_loss, "pairwise_weight", "1"),
    ],
)
def test_bad_settings_are_named(function, name, value):
    gold = [[0, 0, 0]] if function is crf.sample_rank_loss else []
    with pytest.raises(ValueError, match=f"{name} must be .* but it is {value!r}"):
        function(chain(), *gold, **{name: value})


@every_function
def test_empty_graphs(simd, call):
    assert call(FactorGraph(np.zeros((0, 5)), np.zeros((0, 2), int), np.zeros((0, 5, 5)))) == 0
    assert np.isfinite(call(FactorGraph([[0.0, 1.0]], (), ())))


@pytest.mark.parametrize("loss", [crf.sample_rank_loss, crf.chain_nll])
@pytest.mark.parametrize("n", [0, 1])
def test_gradients_of_graphs_without_edges(loss, n):
    unary, pairwise = torch.zeros(n, 3, requires_grad=True), torch.zeros(0, requires_grad=True)
    loss(FactorGraph(unary, [], pairwise), [0] * n).backward()
    assert (unary.grad.shape, pairwise.grad.shape) == (unary.shape, pairwise.shape)


@every_function
def test_types_and_layouts_do_not_matter(call):
    graph = chain()
    unaligned = np.frombuffer(b"\0" + graph.unary.tobytes(), "f", offset=1).reshape(3, 4)
    for changes in [
        {"unary": graph.unary.tolist(), "edges": graph.edges.tolist()},
        {"unary": np.asfortranarray(graph.unary), "edges": graph.edges.astype(np.uint8)},
        {"unary": unaligned, "edges": graph.edges.astype(np.uint64)},
        {"pairwise": graph.pairwise.astype(">f8"), "edges": torch.tensor(graph.edges).short()},
        {"pairwise": torch.tensor(graph.pairwise, requires_grad=True).mT.contiguous().mT},
    ]:
        assert call(chain(**changes)) == call(graph)


@every_function
def test_scores_are_left_unchanged(call):
    graph = chain(edges=np.array([(0, 1), (1, 0)]))
    call(graph)
    assert (graph.unary == chain().unary).all()
    assert (graph.pairwise == chain().pairwise).all()


def test_scores_of_any_legal_size_give_an_answer_or_an_error(simd):
    rng, answers = np.random.default_rng(0), []
    values = np.array([0, 1e-40, 1, -1, 1e9, -1e9, 1e30, -1e30, -np.inf], "f")
    for _ in range(150):
        n, n_labels = rng.integers(1, 7), rng.choice([1, 2, 5, 17])
        graph = oracles.with_scores(rng, n, n_labels, oracles.loopy_edges(rng, n))
        for scores in (graph.unary, graph.pairwise):
            scores[:] = rng.choice(rng.choice(values, 3), scores.shape)
        with contextlib.suppress(ValueError):
            best = crf.map_decode(graph)
            answers += [best.score, best.bound, crf.gibbs_decode(graph, blocks=graph.edges).score]
            answers += [*crf.marginals(graph).edges.ravel()]
            answers += [*np.hstack(crf.marginals_at(graph, best.labels, [1.0])).ravel()]
            answers.append(crf.sample_rank_loss(graph, best.labels, blocks=graph.edges).item())
    assert len(answers) > 1000
    assert np.isfinite(answers).all()
