"""The sampler behind gibbs_decode and sample_rank_loss draws from the right distribution."""

import numpy as np
import pytest
from scipy import stats

from spacy_nsr.crf import FactorGraph
from tests.crf import oracles
from tests.crf.traces import gibbs_trace, sample_rank_trace

EDGES = [(0, 1), (2, 1), (0, 2), (1, 0)]


def enumerated_scores(graph):
    """An array with one axis for each variable."""
    n, n_labels = graph.unary.shape
    return oracles.score(graph, oracles.all_labellings(graph)).reshape((n_labels,) * n)


def assert_counts_fit(observed, expected, variance):
    """Bernstein's inequality: a right sampler fails this once in 1e7 counts."""
    log_odds = np.log(2e7)
    limit = log_odds / 3 + np.sqrt(log_odds**2 / 9 + 2 * log_odds * variance)
    assert (np.abs(observed - expected) <= limit).all()


def assert_steps_follow_conditionals(graph, trace, temperatures):
    """Compare what each step drew with its enumerated conditional, given the state before it."""
    scores = enumerated_scores(graph)
    for block in np.array(sorted({*map(tuple, trace.blocks[:100])} - {(-1, -1)})):
        steps = np.flatnonzero((trace.blocks == block).all(1))
        moving = block[block >= 0]
        fixed = np.setdiff1d(np.arange(scores.ndim), moving)
        before, after = trace.states[steps - 1], trace.states[steps]
        assert (before[:, fixed] == after[:, fixed]).all()

        logits = scores.transpose(*fixed, *moving)[tuple(before[:, fixed].T)]
        logits = logits.reshape(len(steps), -1)
        p = np.exp((logits - logits.max(1, keepdims=True)) / temperatures[steps, None])
        p /= p.sum(1, keepdims=True)
        shape, rows = scores.shape[: len(moving)], np.arange(len(steps))
        old, new = (np.ravel_multi_index(states[:, moving].T, shape) for states in (before, after))
        assert (p[rows, new] > 0).all()

        variance = (p * (1 - p)).sum(0)
        observed, expected = np.bincount(new, minlength=p.shape[1]), p.sum(0)
        assert_counts_fit(observed, expected, variance)
        common = expected > 10
        chi_square = ((observed - expected)[common] ** 2 / expected[common]).sum()
        assert stats.chi2.sf(chi_square, common.sum()) > 1e-6

        # Shortcuts apply where staying is likely, so count departures by how likely they were.
        leave = 1 - p[rows, old]
        band = np.digitize(leave, [0.01, 0.1, 0.3, 0.5, 0.9])
        counts = (np.bincount(band, w) for w in (new != old, leave, leave * (1 - leave)))
        assert_counts_fit(*counts)


def step_temperatures(trace, runs, cycles, temperature, annealing):
    steps = (len(trace.states) // runs - 1) // cycles
    schedule = np.repeat(temperature * annealing ** np.arange(cycles), steps)
    return np.tile(np.r_[np.nan, schedule], runs)


@pytest.mark.parametrize("blocks", [[], [(0, 1), (1, 2), (3, 0)]], ids=["sites", "blocks"])
@pytest.mark.parametrize("forbidden", [False, True])
def test_state_frequencies_match_enumerated_probabilities(simd, blocks, forbidden):
    graph = oracles.with_scores(np.random.default_rng(2), 4, 3, EDGES)
    if forbidden:  # few enough cells that the chain still mixes within a run
        graph.unary[3, 0] = graph.pairwise[0, 1, 2] = graph.pairwise[1, 0, 0] = -np.inf
    runs, cycles = 12_000, 12
    trace = gibbs_trace(graph, blocks=blocks, cycles=cycles, temperature=2.0, runs=runs)
    last_states = trace.states.reshape(runs, -1, 4)[:, -1]
    observed = np.bincount(np.ravel_multi_index(last_states.T, (3,) * 4), minlength=81)
    weights = np.exp(enumerated_scores(graph).ravel() / 2)
    assert not observed[weights == 0].any()
    expected = runs * weights / weights.sum()
    assert stats.chisquare(observed[weights > 0], expected[weights > 0]).pvalue > 1e-4


@pytest.mark.parametrize(
    ("n_labels", "scale", "forbidden", "runs"),
    [(2, 1, 0, 1500), (3, 3, 0.2, 1500), (17, 1, 0, 800), (17, 3, 0.3, 800), (73, 2, 0, 50)],
)
def test_annealed_steps_follow_their_conditionals(simd, n_labels, scale, forbidden, runs):
    rng = np.random.default_rng(n_labels)
    graph = oracles.with_scores(rng, 3, n_labels, EDGES[1:], scale=scale, forbidden=forbidden)
    schedule = {"runs": runs, "cycles": 20, "temperature": 4.0, "annealing": 0.85}
    trace = gibbs_trace(graph, blocks=[(0, 1), (1, 2)], **schedule)
    assert_steps_follow_conditionals(graph, trace, step_temperatures(trace, **schedule))


@pytest.mark.parametrize(("decoy", "rival"), [(3, -2), (30, -2), (30, -200)])
def test_pair_steps_stay_exact_when_the_tables_peak_misleads(simd, decoy, rival):
    # Rejection sampling bounds the table by its peak. Here the peak lies at unlikely labels, so the
    # sampler must switch to enumeration, at once or as its weights underflow with cooling.
    unary = np.array([[0, rival, -200], [0, -decoy - 0.5, -decoy - 1], [0, -1, -1]], "f")
    pairwise = np.zeros((1, 3, 3), "f")
    pairwise[0, 0, 1:] = decoy
    graph = FactorGraph(unary, np.array([(0, 1)]), pairwise)
    schedule = {"runs": 8000, "cycles": 3, "temperature": 0.8, "annealing": 0.8}
    trace = gibbs_trace(graph, blocks=[(0, 1), (2, 0)], **schedule)
    assert_steps_follow_conditionals(graph, trace, step_temperatures(trace, **schedule))


def test_training_samples_at_temperature_one(simd):
    graph = oracles.with_scores(np.random.default_rng(0), 3, 5, EDGES)
    trace = sample_rank_trace(graph, [0, -1, 2], blocks=[(2, 1)], cycles=20_000)
    assert_steps_follow_conditionals(graph, trace, np.ones(len(trace.states)))


def test_a_cycle_visits_every_variable_and_block_once_in_random_order():
    graph = oracles.with_scores(np.random.default_rng(0), 3, 2, EDGES)
    cycles = gibbs_trace(graph, blocks=[(2, 0)], cycles=2400).blocks[1:].reshape(2400, 4, 2)
    orders, counts = np.unique(cycles, axis=0, return_counts=True)
    assert len(orders) == 24
    assert all(sorted(order.tolist()) == [[0, -1], [1, -1], [2, -1], [2, 0]] for order in orders)
    assert stats.chisquare(counts).pvalue > 1e-4
