import numpy as np
import pytest

from spacy_nsr.arrays import cut


@pytest.mark.parametrize("seed", range(20))
def test_cuts_cover_everything_within_the_budget(seed):
    rng = np.random.default_rng(seed)
    costs, preferred = rng.integers(0, 12, size=200), rng.random(200) < 0.1
    budget = int(rng.integers(8, 150))
    ranges = cut(costs, budget, preferred)
    assert [i for start, end in ranges for i in range(start, end)] == list(range(200))
    for start, end in ranges:
        assert costs[start:end].sum() <= budget or end == start + 1
        if end < 200 and not preferred[end]:
            in_reach = [i for i in range(start + 1, 200) if costs[start:i].sum() <= budget]
            assert not preferred[in_reach].any()


def test_cuts_leave_no_small_remainder():
    assert cut(np.ones(102, dtype=int), 100) == [(0, 51), (51, 102)]
