"""`spacy-nsr annotate`: find the entities in files of any size."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from tqdm import tqdm

from ..corpus import CorpusError, ReadOptions
from ..corpus.errors import count
from ..corpus.files import find_files, format_of_name
from ..corpus.records import read_records
from ..corpus.source import display_name
from ..corpus.writers import OUTPUT_FORMATS, open_output
from .annotator import Annotator, Results, make_batches, run_in_processes
from .messages import notify
from .pipelines import Code, GpuId
from .ray_job import require_ray, run_on_ray
from .reader_flags import with_reader_flags


@with_reader_flags
def annotate(
    model: Annotated[str, typer.Argument(help="Any spaCy pipeline: a folder or a package.")],
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT",
            help="Text, a table of texts, any annotated form, a folder, or - for standard input.",
        ),
    ],
    output: Annotated[
        Path, typer.Argument(help="A .jsonl, .spacy or .conll file, or - for standard output.")
    ],
    output_format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="jsonl, spacy or columns. By default from the suffix."),
    ] = None,
    n_process: Annotated[
        int | None,
        typer.Option("--n-process", "-n", min=1, help="Worker processes: 1, or Ray's choice."),
    ] = None,
    batch_size: Annotated[int, typer.Option(min=1, help="The most documents in a batch.")] = 64,
    max_length: Annotated[
        int | None, typer.Option(min=1, help="The most characters in a document (spaCy: 1000000).")
    ] = None,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Report bad records and go on without them.")
    ] = False,
    ray: Annotated[
        bool, typer.Option("--ray", help="Run on Ray: the cluster at RAY_ADDRESS, or a local one.")
    ] = False,
    gpu_id: GpuId = -1,
    code: Code = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Find the entities in texts, and write them with their confidence.

    \b
    Example:
      spacy-nsr annotate model/ articles/ entities.jsonl
      cat posts.txt | spacy-nsr annotate model/ - - --input-format lines
    """
    options = ReadOptions(**read_options)
    output_format = _choose_format(output, output_format)
    files = _input_files(source, output)
    if gpu_id >= 0 and not ray and (n_process or 1) > 1:
        raise ValueError("--gpu-id takes one process. Leave out --n-process.")
    if ray:
        require_ray()

    annotator = Annotator(
        model, output_format, options.text_key or "text", max_length, -1 if ray else gpu_id, code
    )
    progress = _Progress(skip_bad)
    name = display_name(source)
    records = read_records(name, files, annotator.nlp.vocab, options, progress.reject)
    batches = make_batches(records, batch_size)
    if ray:
        results = run_on_ray(annotator, batches, n_process, use_gpu=gpu_id >= 0)
    elif n_process and n_process > 1:
        results = run_in_processes(annotator, batches, n_process)
    else:
        results = (annotator(batch) for batch in batches)
    # What Ray or a component prints must not end up among the results.
    with open_output(output, output_format) as write, redirect_stdout(sys.stderr), closing(results):
        for piece in progress.follow(results):
            write(piece)
    notify(progress.summary("standard output" if str(output) == "-" else str(output)))


def _choose_format(output: Path, chosen: str | None) -> str:
    # Such files are read as columns, but are not what is written here.
    if chosen is None and not {".csv", ".conllu"} & set(output.suffixes):
        chosen = "jsonl" if str(output) == "-" else format_of_name(output)
    if chosen not in OUTPUT_FORMATS:
        raise ValueError(
            f"Cannot tell how to write {output}. End its name in .jsonl, .spacy or .conll, "
            f"or give --output-format with one of {', '.join(OUTPUT_FORMATS)}."
        )
    return chosen


def _input_files(source: Path, output: Path) -> list[Path]:
    files = find_files(source)
    if str(source) == "-" or not output.is_file():
        return files
    if any(file.is_file() and file.samefile(output) for file in files):
        raise ValueError(f"{output} is part of the input. Write the output somewhere else.")
    return files


@dataclass
class _Progress:
    skip_bad: bool
    documents: int = 0
    entities: int = 0
    skipped: int = 0

    def reject(self, error: CorpusError) -> None:
        if not self.skip_bad:
            raise error from None
        self.skipped += 1
        notify(f"Skipped: {error}")

    def follow(self, results: Iterable[Results]) -> Iterator[bytes]:
        """The output of the good records, under a progress bar."""
        interval = 0.1 if sys.stderr.isatty() else 10  # seconds; a log needs few lines
        with tqdm(desc="Annotating", unit=" docs", mininterval=interval, leave=False) as bar:
            for batch in results:
                for result in batch:
                    if isinstance(result, CorpusError):
                        self.reject(result)
                        continue
                    self.documents += 1
                    self.entities += result[1]
                    yield result[0]
                bar.update(len(batch))
        if self.skipped and not self.documents:
            raise CorpusError("Every record was bad, so nothing was written.")

    def summary(self, output: str) -> str:
        written = f"{count(self.documents, 'document')} with {count(self.entities, 'entity')}"
        skipped = f", and skipped {count(self.skipped, 'bad record')}" if self.skipped else ""
        return f"Wrote {written} to {output}{skipped}."
