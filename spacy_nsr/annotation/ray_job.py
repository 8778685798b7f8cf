"""`annotate --ray`: the same batches and the same `Annotator`, on Ray Data."""

import logging
import os
import pickle
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..corpus.errors import count
from .annotator import Annotator, Batch, Results
from .ray_session import connected, is_local

_ATTEMPTS = 3  # for a batch whose workers die; Ray itself would try for ever

logger = logging.getLogger(__name__)


def run_on_ray(
    annotator: Annotator, batches: Iterable[Batch], workers: int | None, use_gpu: bool
) -> Generator[Results, None, None]:
    """Each batch's results, in order.

    The input is read here and kept in Ray's object store, which spills to disk, so only the
    pipeline has to be within the workers' reach.
    """
    model = Path(annotator.model)
    annotator = replace(
        annotator,
        model=str(model.resolve()) if model.is_dir() else annotator.model,
        code=annotator.code and annotator.code.resolve(),
        gpu_id=0 if use_gpu else -1,  # Ray shows each worker its own GPU only.
    )
    with connected(workers) as (ray, environment):
        import pyarrow

        def block(number: int, batch: Batch) -> Any:
            return ray.put(pyarrow.table({"data": [pickle.dumps((number, batch))]}))

        if not (blocks := [block(number, batch) for number, batch in enumerate(batches)]):
            return
        sizes = pool_sizes(workers, len(blocks), ray.cluster_resources(), use_gpu)
        pool = ray.data.ActorPoolStrategy(**sizes)
        _configure(ray.data.DataContext.get_current())
        dataset = ray.data.from_arrow_refs(blocks).map_batches(
            _Worker,
            fn_constructor_args=(annotator, _attempt_counter(ray), environment),
            batch_size=1,  # A row is one of our batches.
            batch_format="pyarrow",
            compute=pool,
            num_cpus=1,
            num_gpus=int(use_gpu),
        )
        try:
            for row in dataset.iter_rows():
                results = pickle.loads(row["data"])
                if isinstance(results, ValueError):
                    raise results
                yield results
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise OSError(f"The job failed on Ray: {cause} Check the workers' memory.") from error


def pool_sizes(
    workers: int | None, batches: int, resources: Mapping[str, float], use_gpu: bool
) -> dict[str, int]:
    """Ask for all the workers, so that a cluster grows, but start with those that fit."""
    resource = "GPU" if use_gpu else "CPU"
    available = int(resources.get(resource, 0))
    if use_gpu and not available and is_local():
        raise ValueError("Ray has no GPU. Leave out --gpu-id.")
    wanted = min(workers or 1, batches)
    if wanted > available:
        logger.warning(
            f"Notice: Ray has {count(available, resource)} now, for {count(wanted, 'worker')}. "
            "The rest start if the cluster grows."
        )
    return {
        "min_size": max(1, min(wanted, available)),
        "initial_size": wanted,
        "max_size": wanted if workers else batches,
    }


class _Worker:
    def __init__(
        self, annotator: Annotator, count_attempt: Callable[[int], int], environment: dict[str, str]
    ) -> None:
        os.environ.update(environment)
        self._annotator, self._count_attempt = annotator, count_attempt

    def __call__(self, table: Any) -> Any:
        import pyarrow

        return pyarrow.table({"data": [self._run(data.as_py()) for data in table["data"]]})

    def _run(self, data: bytes) -> bytes:
        number, batch = pickle.loads(data)
        if self._count_attempt(number) > _ATTEMPTS:
            cause = (
                f"{batch[0].place}: {_ATTEMPTS} workers died on the batch that starts here, "
                "perhaps for lack of memory. Run again with a lower --batch-size."
            )
            return pickle.dumps(ValueError(cause))
        try:
            return pickle.dumps(self._annotator(batch))
        except ValueError as error:  # Ray would wrap the message in a traceback.
            return pickle.dumps(ValueError(f"On a Ray worker: {error}"))


def _attempt_counter(ray: Any) -> Callable[[int], int]:
    """A function that counts the attempts at each batch, in a process that outlives workers."""

    class Attempts:  # Local, so that it is sent by value and its process need not import spaCy.
        def __init__(self) -> None:
            self.counts: dict[int, int] = {}

        def add(self, number: int) -> int:
            self.counts[number] = self.counts.get(number, 0) + 1
            return self.counts[number]

    attempts = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(Attempts).remote()
    return lambda number: ray.get(attempts.add.remote(number))


def _configure(context: Any) -> None:
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
