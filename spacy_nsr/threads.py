"""Threads: our own, for kernels that release the GIL, and a limit on those of other libraries."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_turn = threading.local()


def map_threads(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> list[Result]:
    """`[function(item) for item in items]` on at most `n_threads` threads.

    The pool lasts for one call, because a lasting one would hang in a forked process.
    """
    items = list(items)
    n_workers = min(n_threads, len(items))
    if n_workers <= 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    waiting = iter(range(len(items)))

    # Each thread helps itself. A future for each item would cost as much as a short call.
    def work() -> None:
        for index in waiting:
            results[index] = function(items[index])

    with ThreadPoolExecutor(n_workers) as pool:
        for worker in [pool.submit(work) for _ in range(n_workers)]:
            worker.result()
    return [results[index] for index in range(len(items))]


def map_in_turns(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> list[Result]:
    """`map_threads`, with one thread at a time in `function` except where it is `out_of_turn`.

    NumPy hands over the GIL at most calls, so threads would otherwise all prepare their input at
    once, and then all make their native call. In turns, one prepares while another's call runs.
    """
    lock = threading.Lock()

    def in_turn(item: Item) -> Result:
        with lock:
            _turn.lock = lock
            try:
                return function(item)
            finally:
                _turn.lock = None

    return map_threads(in_turn, items, n_threads)


@contextmanager
def out_of_turn() -> Iterator[None]:
    """Let the next thread of `map_in_turns` go on, during a long native call."""
    lock = getattr(_turn, "lock", None)
    if lock:
        lock.release()
    try:
        yield
    finally:
        if lock:
            lock.acquire()


def limit_library_threads(n_threads: int) -> AbstractContextManager:
    """Limit OpenMP's threads, and so PyTorch's, for the calling thread until the block ends.

    They spin while they wait for each other. On a busy machine, or under a CPU quota, the many
    small operations of our network then take many times as long as on one thread.
    """
    return _openmp().limit(limits=n_threads)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
