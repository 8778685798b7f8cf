"""Running the kernel on several graphs at once. It releases the GIL, so threads are enough."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from . import settings

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_threads(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> list[Result]:
    """`[function(item) for item in items]` on at most `n_threads` threads. Not public.

    The pool lasts for one call, because a lasting one would hang in a forked process.
    """
    items = list(items)
    n_workers = min(settings.count("n_threads", n_threads, 1), len(items))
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
