"""The promises, tried on simulated documents whose faults come in clusters."""

import math
import re
from contextlib import suppress

import numpy as np
import pytest
from scipy.special import expit

from spacy_nsr.tuning.promises import (
    Mentions,
    _design_effects,
    precision_threshold,
    recall_threshold,
)

TRIALS = 300
MOST_FAILURES = 0.05  # half of what is promised, as these clusters are milder than real ones


def draw(rng, n_docs, shared_by):
    """Scores that a name's mentions share, or that all of a document's do."""
    owners = np.arange(n_docs).repeat(rng.integers(1, 7, n_docs))
    repeats = rng.geometric(0.6, len(owners))
    units = np.arange(len(owners)) if shared_by == "name" else owners
    units, names = units.repeat(repeats), np.arange(len(owners)).repeat(repeats)
    scores = rng.normal(size=len(owners))[units] + rng.normal(0, 0.1, len(units))
    right = rng.random(len(owners))[units] < expit(3.5 + 2 * scores)
    return Mentions(scores, owners.repeat(repeats), names, right)


@pytest.mark.parametrize("shared_by", ["name", "document"])
def test_recall_fails_no_more_often_than_it_says(shared_by):
    rng, recalls, plain = np.random.default_rng(0), [], []
    for _ in range(TRIALS):
        dev, new = (draw(rng, 400, shared_by) for _ in range(2))
        recalls.append(np.mean(new.scores >= recall_threshold([dev], 0.95)))
        plain.append(np.mean(new.scores >= np.quantile(dev.scores, 0.05)))
    assert np.mean(np.less(recalls, 0.95)) <= MOST_FAILURES < np.mean(np.less(plain, 0.95))
    assert np.mean(recalls) < 0.99  # The margin is no wider than it must be.


@pytest.mark.parametrize("shared_by", ["name", "document"])
def test_precision_fails_no_more_often_than_it_says(shared_by):
    rng, precisions, kept = np.random.default_rng(0), [], []
    for _ in range(TRIALS):
        dev, new = (draw(rng, 800, shared_by) for _ in range(2))
        chosen = new.scores >= precision_threshold([dev], 0.93)
        precisions.append(new.right[chosen].mean())
        kept.append(chosen.mean())
    assert np.mean(np.less(precisions, 0.93)) <= MOST_FAILURES
    assert 0.7 < np.mean(kept) < 1


def independent(n):
    return Mentions(np.arange(n), np.arange(n), np.arange(n), np.ones(n, bool))


def test_independent_misses_are_allowed_as_coin_tosses_say():
    def chance_of_at_most(k, tosses):
        return sum(math.comb(tosses, heads) for heads in range(k + 1)) / 2**tosses

    allowed = max(k for k in range(20) if chance_of_at_most(k, k + 21) <= 0.0025)
    assert recall_threshold([independent(2000)], 0.99) == allowed > 0


@pytest.mark.parametrize("promise", [recall_threshold, precision_threshold])
def test_a_refusal_names_just_the_amount_that_is_enough(promise):
    with pytest.raises(ValueError, match="It gives 50 such entities in 50 documents") as refusal:
        promise([independent(50)], 0.99)
    needed = int(re.search(r"at least (\d+)", str(refusal.value))[1])
    assert promise([independent(needed)], 0.99) == 0
    with pytest.raises(ValueError, match="too small"):
        promise([independent(needed - 1)], 0.99)
    with pytest.raises(ValueError, match="--split-every"):
        promise([independent(5000)._replace(docs=np.arange(5000) % 3)], 0.9)


def test_a_precision_that_is_out_of_reach_gives_one_that_is_not():
    found = independent(2000)._replace(right=np.arange(2000) % 10 > 0)
    with pytest.raises(ValueError, match="wrong too often") as refusal:
        precision_threshold([found], 0.95)
    best = float(re.search(r"precision of ([\d.]+) at most", str(refusal.value))[1])
    assert 0.8 < best < 0.9 and precision_threshold([found], best) < 1000


def test_equal_scores_are_kept_or_dropped_together():
    found = independent(1000)._replace(scores=np.repeat([2, 1], 500), right=np.arange(1000) < 800)
    assert precision_threshold([found], 0.95) == 2


def test_a_promise_holds_in_the_worse_of_two_tokenisations():
    good = independent(2000)
    worse = good._replace(scores=good.scores - 50, right=good.scores >= 1000)
    assert recall_threshold([good, worse], 0.99) == recall_threshold([good], 0.99) - 50
    assert precision_threshold([good], 0.9) == 0
    assert precision_threshold([good, worse], 0.9) == precision_threshold([worse], 0.9) > 800


@pytest.mark.parametrize("precision, least_made", [(0.5, 0.9), (0.85, 0)])
def test_nine_in_ten_of_the_promises_that_are_made_hold(precision, least_made):
    """One document in ten is a table that the model gets wrong. A lucky sample has few."""
    rng, held = np.random.default_rng(0), []

    def sample():
        is_table = rng.random(60) < 0.1
        docs = np.arange(60).repeat(np.where(is_table, 10, rng.integers(2, 14, 60)))
        right = ~is_table[docs] & (rng.random(len(docs)) < 0.98)
        return Mentions(rng.random(len(docs)), docs, np.arange(len(docs)), right)

    for _ in range(100):
        dev, new = sample(), sample()
        with suppress(ValueError):
            held.append(new.right[new.scores >= precision_threshold([dev], precision)].mean())
    assert len(held) >= least_made * 100
    assert np.less(held, precision).sum() <= len(held) / 10


@pytest.mark.parametrize("among_all", [False, True])
def test_the_running_design_effects_equal_those_of_each_part(among_all):
    rng = np.random.default_rng(0)
    docs, is_fault = rng.integers(7, size=60), rng.random(60) < 0.4
    for k, effect in list(enumerate(_design_effects(docs, is_fault, among_all), 1))[10:]:
        faults = (is_fault & (np.arange(60) < k))[: 60 if among_all else k]
        by_doc = np.bincount(docs[: len(faults)], faults - faults.mean())
        assert effect == pytest.approx((by_doc**2).sum() / len(faults) / faults.var())
