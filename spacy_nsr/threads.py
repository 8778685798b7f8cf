"""Threads: our own, for kernels that release the GIL, and a limit on PyTorch's."""

import ctypes
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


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


@contextmanager
def limit_torch_threads(n_threads: int) -> Iterator[None]:
    """Limit PyTorch's threads for the calling thread alone, which `set_num_threads` cannot.

    They spin while they wait for each other. On a busy machine, or under a CPU quota, the many
    small operations of our network then take many times as long as on one thread.
    """
    import torch

    torch.get_num_threads()  # A thread's first call takes up the process's setting, over any limit.
    openmp, limit_mkl = _torch_libraries(torch._C.__file__)
    with openmp.limit(limits=n_threads), ExitStack() as stack:
        if limit_mkl:
            stack.callback(limit_mkl, limit_mkl(n_threads))
        yield


@cache
def _torch_libraries(path: str) -> tuple[Any, Callable[[int], int] | None]:
    from threadpoolctl import ThreadpoolController

    # MKL is linked into PyTorch, where threadpoolctl does not see it.
    limit_mkl = getattr(ctypes.CDLL(path), "MKL_Set_Num_Threads_Local", None)
    return ThreadpoolController().select(user_api="openmp"), limit_mkl


@cache
def make_forks_safe() -> None:
    """A forked child has none of its parent's OpenMP threads, and would wait for them for ever."""
    import torch

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
