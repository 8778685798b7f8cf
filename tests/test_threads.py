import re
import threading

import numpy as np
import pytest
import torch

from spacy_nsr.crf import FactorGraph, map_decode
from spacy_nsr.threads import limit_torch_threads, map_threads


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


def test_the_limit_on_pytorchs_threads_is_this_threads_and_ends_with_its_block():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with limit_torch_threads(1):
            assert torch.get_num_threads() == 1
            assert map_threads(lambda _: torch.get_num_threads(), [0, 1], 2) == [3, 3]
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


def test_the_limit_holds_in_a_new_thread_for_every_library():
    def counts(_):
        with limit_torch_threads(1):
            inside = torch.__config__.parallel_info()
        texts = inside, torch.__config__.parallel_info()
        return [set(re.findall(r"get_(?:max|num)_threads\(\) : (\d+)", text)) for text in texts]

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert map_threads(counts, [0, 1], 2) == [[{"1"}, {"2"}]] * 2
    finally:
        torch.set_num_threads(before)
