from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from spacy_nsr.evaluation import Comparison, Counts, compare


def f1(documents):
    correct = sum(counts.correct for counts in documents)
    return Fraction(2 * correct, sum(counts.predicted + counts.gold for counts in documents))


def random_counts(rng, gold, recall):
    correct = rng.binomial(gold, recall)
    predicted = correct + rng.poisson(1, len(gold))
    return [Counts(*map(int, row)) for row in zip(correct, predicted, gold, strict=True)]


@pytest.mark.parametrize("seed", range(4))
def test_p_value_equals_enumeration_of_all_swaps(seed):
    rng = np.random.default_rng(seed)
    gold = rng.integers(1, 20, 8)
    a, b = random_counts(rng, gold, 0.7), random_counts(rng, gold, 0.8)
    observed = f1(b) - f1(a)
    as_extreme = 0
    for pairs in product(*([(x, y), (y, x)] for x, y in zip(a, b, strict=True))):
        left, right = zip(*pairs, strict=True)
        as_extreme += abs(f1(right) - f1(left)) >= abs(observed)

    comparison = compare(a, b)
    assert comparison.difference == pytest.approx(float(observed))
    assert comparison.p_value == pytest.approx(as_extreme / 2**8)


def test_interval_matches_a_plain_paired_bootstrap():
    rng = np.random.default_rng(0)
    gold = rng.integers(1, 20, 40)
    a = random_counts(rng, gold, rng.uniform(0.1, 0.9, 40))
    # B follows A closely, so an unpaired interval would be several times wider.
    b = [
        Counts(min(c.correct + i % 2, c.predicted, c.gold), c.predicted, c.gold)
        for i, c in enumerate(a)
    ]
    differences = [
        float(f1([b[i] for i in drawn]) - f1([a[i] for i in drawn]))
        for drawn in rng.integers(0, 40, (4000, 40))
    ]
    comparison = compare(a, b, resamples=4000)
    assert comparison.interval == pytest.approx(np.percentile(differences, [2.5, 97.5]), abs=0.002)
    assert comparison == compare(a, b, resamples=4000)
    assert comparison != compare(a, b, resamples=4000, seed=1)


@pytest.mark.filterwarnings("error")
def test_equal_pipelines_do_not_differ():
    counts = [Counts(1, 2, 3), Counts(0, 0, 0), Counts(2, 2, 2)]
    assert compare(counts, counts) == Comparison(0, (0, 0), 1)


def test_one_document_has_a_difference_only():
    assert compare([Counts(1, 2, 2)], [Counts(2, 2, 2)]) == Comparison(0.5, None, None)


@pytest.mark.parametrize("other", [[], [Counts(1, 1, 2)], [Counts(1, 1, 1)] * 2])
def test_counts_of_other_documents_are_refused(other):
    with pytest.raises(ValueError, match="same gold documents"):
        compare([Counts(1, 1, 1)], other)
