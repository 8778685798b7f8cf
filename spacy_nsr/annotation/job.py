"""From input files to an output file, in order, with an account of bad records."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

from ..corpus import CorpusError, ReadOptions
from ..corpus.files import find_files
from ..corpus.records import read_records
from ..corpus.source import display_name
from ..corpus.writers import open_output
from ..progress import progress
from .annotator import Annotator, Results, make_batches
from .discretion import discreet_warnings, read_discreetly
from .processes import run_in_processes
from .ray_job import run_on_ray
from .ray_session import prepare_ray

logger = logging.getLogger(__name__)


@dataclass
class Tally:
    skip_bad: bool
    documents: int = 0
    entities: int = 0
    skipped: int = 0

    def reject(self, error: CorpusError) -> None:
        if not self.skip_bad:
            raise error from None
        self.skipped += 1
        logger.warning(f"Skipped: {error}")

    def follow(self, results: Iterable[Results]) -> Iterator[bytes]:
        """The output of the good records, under a progress bar."""
        with progress("Annotating") as advance:
            for batch in results:
                for result in batch:
                    if isinstance(result, CorpusError):
                        self.reject(result)
                        continue
                    self.documents += 1
                    self.entities += result[1]
                    yield result[0]
                advance(len(batch))
        if self.skipped and not self.documents:
            raise CorpusError("Every record was bad, so nothing was written.")


def annotate(
    annotator: Annotator,
    source: Path,
    output: Path,
    options: ReadOptions,
    *,
    n_process: int | None,
    batch_size: int,
    skip_bad: bool,
    ray: bool,
) -> Tally:
    files, use_gpu = _input_files(source, output), annotator.gpu_id >= 0
    if ray:
        prepare_ray()
        annotator = replace(annotator, gpu_id=-1)  # The GPUs are the workers'.
    elif use_gpu and (n_process or 1) > 1:
        raise ValueError("--gpu-id takes one process. Leave out --n-process.")

    tally, read = Tally(skip_bad), read_discreetly if annotator.redacts else read_records
    records = read(display_name(source), files, annotator.nlp.vocab, options, tally.reject)
    batches = make_batches(records, batch_size)
    if ray:
        results = run_on_ray(annotator, batches, n_process, use_gpu)
    elif n_process and n_process > 1:
        results = run_in_processes(annotator, batches, n_process)
    else:
        results = (annotator(batch) for batch in batches)
    with (
        discreet_warnings() if annotator.redacts else nullcontext(),
        open_output(output, annotator.output_format, force=True) as write,
        redirect_stdout(sys.stderr),  # What Ray or a component prints is no result.
        closing(results),
    ):
        for piece in tally.follow(results):
            write(piece)
    return tally


def _input_files(source: Path, output: Path) -> list[Path]:
    files = find_files(source)
    if str(source) == "-" or not output.is_file():
        return files
    if any(file.is_file() and file.samefile(output) for file in files):
        raise ValueError(f"{output} is part of the input. Write the output somewhere else.")
    return files
