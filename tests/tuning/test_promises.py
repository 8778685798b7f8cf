"""The promises, tried on simulated documents whose faults come in clusters."""

import math
import re

import numpy as np
import pytest
from scipy.special import expit

from spacy_nsr.tuning.promises import (
    Mentions,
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
    return Mentions(scores, owners.repeat(repeats), names), right


@pytest.mark.parametrize("shared_by", ["name", "document"])
def test_recall_fails_no_more_often_than_it_says(shared_by):
    rng, recalls, plain = np.random.default_rng(0), [], []
    for _ in range(TRIALS):
        (dev, _), (new, _) = (draw(rng, 400, shared_by) for _ in range(2))
        recalls.append(np.mean(new.scores >= recall_threshold(dev, 0.95)))
        plain.append(np.mean(new.scores >= np.quantile(dev.scores, 0.05)))
    assert np.mean(np.less(recalls, 0.95)) <= MOST_FAILURES < np.mean(np.less(plain, 0.95))
    assert np.mean(recalls) < 0.99  # The margin is no wider than it must be.


@pytest.mark.parametrize("shared_by", ["name", "document"])
def test_precision_fails_no_more_often_than_it_says(shared_by):
    rng, precisions, kept = np.random.default_rng(0), [], []
    for _ in range(TRIALS):
        dev, (new, right) = (draw(rng, 800, shared_by) for _ in range(2))
        chosen = new.scores >= precision_threshold(*dev, 0.93)
        precisions.append(right[chosen].mean())
        kept.append(chosen.mean())
    assert np.mean(np.less(precisions, 0.93)) <= MOST_FAILURES
    assert 0.7 < np.mean(kept) < 1


def independent(n):
    return Mentions(np.arange(n), np.arange(n), np.arange(n))


def test_independent_misses_are_allowed_as_coin_tosses_say():
    def chance_of_at_most(k, tosses):
        return sum(math.comb(tosses, heads) for heads in range(k + 1)) / 2**tosses

    allowed = max(k for k in range(20) if chance_of_at_most(k, k + 21) <= 0.015)
    assert recall_threshold(independent(2000), 0.99) == allowed > 0


@pytest.mark.parametrize(
    "promise",
    [recall_threshold, lambda found, share: precision_threshold(found, found.docs >= 0, share)],
)
def test_a_refusal_names_just_the_amount_that_is_enough(promise):
    with pytest.raises(ValueError, match="It gives 50 such entities in 50 documents") as refusal:
        promise(independent(50), 0.99)
    needed = int(re.search(r"at least (\d+)", str(refusal.value))[1])
    assert promise(independent(needed), 0.99) == 0
    with pytest.raises(ValueError, match="too small"):
        promise(independent(needed - 1), 0.99)
    with pytest.raises(ValueError, match="--split-every"):
        promise(independent(5000)._replace(docs=np.arange(5000) % 3), 0.9)


def test_a_precision_that_is_out_of_reach_gives_one_that_is_not():
    found, right = independent(2000), np.arange(2000) % 10 > 0
    with pytest.raises(ValueError, match="wrong too often") as refusal:
        precision_threshold(found, right, 0.95)
    best = float(re.search(r"precision of ([\d.]+) at most", str(refusal.value))[1])
    assert 0.8 < best < 0.9 and precision_threshold(found, right, best) < 1000


def test_equal_scores_are_kept_or_dropped_together():
    found = independent(1000)._replace(scores=np.repeat([2, 1], 500))
    assert precision_threshold(found, np.arange(1000) < 800, 0.95) == 2
