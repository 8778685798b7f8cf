"""From input files to an output file, in order, with an account of bad records."""

import logging
import os
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, nullcontext, redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TextIO

from ..corpus import CorpusError, ReadOptions
from ..corpus.files import find_files
from ..corpus.records import read_records
from ..corpus.source import display_name
from ..corpus.writers import formatted, open_file
from ..progress import progress
from ..redaction.keys import write_key
from ..redaction.withholding import Censor, only_fields
from .annotator import Annotator, Output, Results, make_batches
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

    def follow(self, results: Iterable[Results]) -> Iterator[Output]:
        """The output of the good records, under a progress bar."""
        with progress("Annotating") as advance:
            for batch in results:
                for result in batch:
                    if isinstance(result, CorpusError):
                        self.reject(result)
                        continue
                    self.documents += 1
                    self.entities += result.n_entities
                    yield result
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
    force: bool,
    keep_fields: Collection[str] = (),
    key: Path | None = None,
) -> Tally:
    """`keep_fields` are the only ones that a job that redacts passes on."""
    use_gpu = annotator.gpu_id >= 0
    if ray:
        prepare_ray()
        annotator = replace(annotator, gpu_id=-1)  # The GPUs are the workers'.
    elif use_gpu and (n_process or 1) > 1:
        raise ValueError("--gpu-id takes one process. Leave out --n-process.")

    name, tally = display_name(source), Tally(skip_bad)
    censor = Censor(name) if annotator.finder else None
    with censor.watching() if censor else nullcontext():
        files = find_files(source)
        check_apart(files, output)
        if key:
            _check_key_is_apart(key, source, files, output)
        read = partial(read_records, name, files, annotator.nlp, options)
        if censor:
            censor.number(map(display_name, files))
            records = censor.records(read, tally.reject)
            records = only_fields(records, keep_fields, annotator.text_key, annotator.has_key)
        else:
            records = read(tally.reject)
        batches = make_batches(records, batch_size)
        if ray:
            results = run_on_ray(annotator, batches, n_process, use_gpu)
        elif n_process and n_process > 1:
            results = run_in_processes(annotator, batches, n_process)
        else:
            results = (annotator(batch) for batch in batches)
        with (
            # They end from the last: the data is all written, the key appears, then the output.
            open_file(output, force=force, is_whole_or_nothing=bool(key)) as file,
            write_key(key, annotator.text_key, force=force) if key else nullcontext() as key_file,
            formatted(file, output, annotator.output_format) as write,
            redirect_stdout(sys.stderr),  # What Ray or a component prints is no result.
            closing(results),
        ):
            for piece in tally.follow(results):
                write(piece.data)
                if key_file:
                    key_file.write(piece.key)
    return tally


def _check_key_is_apart(key: Path, source: Path, files: Iterable[Path], output: Path) -> None:
    own = _identity(key, sys.stdout)
    others = [_identity(output, sys.stdout), *(_identity(file, sys.stdin) for file in files)]
    is_input = source.resolve() in key.resolve().parents
    if key.resolve() == output.resolve() or (own and own in others) or is_input:
        raise ValueError("The key is the output, or among the input. Write it somewhere else.")


def check_apart(files: Iterable[Path], output: Path) -> None:
    """Refuse an output that is among the input, by any name or through the shell's redirection."""
    written = _identity(output, sys.stdout)
    if written and any(_identity(file, sys.stdin) == written for file in files):
        raise ValueError("The output is part of the input. Write it somewhere else.")


def _identity(path: Path, stream: TextIO) -> tuple[int, int] | None:
    try:
        status = os.stat(stream.fileno() if str(path) == "-" else path)  # noqa: PTH116
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
