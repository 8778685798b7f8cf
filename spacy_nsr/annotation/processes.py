"""Annotating in several processes of this machine."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from .annotator import Annotator, Batch, Results


def run_in_processes(
    annotator: Annotator, batches: Iterable[Batch], n_process: int
) -> Generator[Results, None, None]:
    """Each batch's results, in order, reading only a few batches ahead.

    Unlike `nlp.pipe(n_process=...)`, this notices a worker that has died.
    """
    pool = ProcessPoolExecutor(n_process, initializer=_start_worker, initargs=(annotator,))
    pending: deque[Future[Results]] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(_work, batch))
            if len(pending) > 2 * n_process:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool:
        raise OSError(
            "A worker process died, perhaps for lack of memory. "
            "Run again with a lower --n-process or --batch-size."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


_worker_annotator: Annotator


def _start_worker(annotator: Annotator) -> None:
    global _worker_annotator
    _worker_annotator = annotator
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # The pool ends its workers with this.
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # The workers fill the cores, and OpenMP does not survive a fork.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(batch: Batch) -> Results:
    return _worker_annotator(batch)
