import threading
import time

import numpy as np
import pytest
import torch

from spacy_nsr.crf import FactorGraph, map_decode
from spacy_nsr.threads import limit_library_threads, map_in_turns, map_threads, out_of_turn


def test_the_pool_is_bounded_and_does_not_outlive_the_call():
    pairs_meet = threading.Barrier(2, timeout=60)

    def meet(_):
        pairs_meet.wait()
        return threading.current_thread()

    workers = set(map_threads(meet, range(8), 2))
    assert len(workers) == 2
    assert not any(worker.is_alive() for worker in workers)


@pytest.mark.parametrize(("n_items", "n_threads"), [(3, 1), (1, 3)])
def test_one_thread_or_item_needs_no_pool(n_items, n_threads):
    workers = map_threads(lambda _: threading.current_thread(), range(n_items), n_threads)
    assert workers == [threading.current_thread()] * n_items


def test_a_workers_error_reaches_the_caller():
    graphs = [FactorGraph([[score]], [], []) for score in (0.0, np.nan, 0.0)]
    with pytest.raises(ValueError, match="holds nan"):
        map_threads(map_decode, graphs, 2)


def test_threads_in_turns_meet_only_out_of_turn():
    pairs_meet, inside, crowds = threading.Barrier(2, timeout=60), [], []

    def count_company():
        inside.append(None)
        time.sleep(0.002)
        crowds.append(len(inside))
        inside.pop()

    def work(item):
        count_company()
        with out_of_turn():
            pairs_meet.wait()
        count_company()
        return -item

    assert map_in_turns(work, range(6), 2) == [0, -1, -2, -3, -4, -5]
    assert crowds == [1] * 12


def test_an_error_out_of_turn_reaches_the_caller_and_blocks_no_other_thread():
    def work(item):
        with out_of_turn():
            return 1 / item

    with pytest.raises(ZeroDivisionError):
        map_in_turns(work, [1, 0, 1, 1], 2)
    assert work(2) == 0.5


def test_the_limit_on_pytorchs_threads_is_this_threads_and_ends_with_its_block():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with limit_library_threads(1):
            assert torch.get_num_threads() == 1
            assert map_threads(lambda _: torch.get_num_threads(), [0, 1], 2) == [3, 3]
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
