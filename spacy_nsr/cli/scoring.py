"""What the commands that score or describe a corpus share: options, progress and tables."""

import json
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Annotated, Any, Literal

import typer
import wasabi
from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.errors import printable
from ..evaluation import Counts, Evaluation, Scores
from ..evaluation.labels import LabelChoice, labels_of
from ..output import write_file
from .label_flags import notify_of_foreign_labels
from .messages import notify, show

Gold = Annotated[
    Path, typer.Argument(help="Annotated data in any supported form: a file or a folder.")
]
RawText = Annotated[
    bool,
    typer.Option(
        "--raw-text", help="Give the pipeline plain strings, not the file's tokens and sentences."
    ),
]
Limit = Annotated[
    int, typer.Option(min=0, help="The most cases to list of each problem; 0 lists all.")
]
JsonOutput = Annotated[
    Path | None, typer.Option("--output", "-o", help="Also write the results here, as JSON.")
]


def refuse_to_overwrite(source: Path, *outputs: Path | None) -> None:
    """Stop an output from replacing or joining the input, or replacing another output."""
    taken = {source.resolve(): "the input"}
    for output in filter(None, outputs):
        if use := taken.get(output.resolve()):
            raise ValueError(f"{output} is also {use}, which would be lost. Choose another name.")
        if source.resolve() in output.resolve().parents:
            raise ValueError(
                f"{output} is inside the input folder, where every file is read as data. "
                "Write it somewhere else."
            )
        taken[output.resolve()] = "the other output"


def known_labels(docs: Iterable[Doc], *pipelines: Language) -> set[str]:
    return labels_of(docs).union(*(own for nlp in pipelines for own in nlp.pipe_labels.values()))


def open_output(path: Path | None, force: bool) -> AbstractContextManager[IO[str] | None]:
    """Commands open their outputs first, so that a bad path fails before the slow part."""
    return write_file(path, force=force) if path else nullcontext()


def write_json(results: dict[str, Any], file: IO[str]) -> None:
    file.write(json.dumps(results, indent=2, ensure_ascii=False) + "\n")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print names on the left and figures on the right, then a blank line."""
    rows = [list(map(printable, row)) for row in rows]
    aligns: list[Literal["l", "r"]] = ["r" if column else "l" for column in range(len(header))]
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    table = wasabi.table(rows, header=header, divider=True, aligns=aligns, widths=widths)
    show(*table.strip("\n").split("\n"), "")


def print_rest(n_cases: int, limit: int) -> None:
    if 0 < limit < n_cases:
        show(f"  ... and {n_cases - limit:,} more; --limit 0 lists all.")


def percentages(counts: Counts) -> list[str]:
    return [f"{100 * score:.2f}" for score in (counts.precision, counts.recall, counts.f1)]


def headings(scores: Scores) -> list[str]:
    """Of `percentages`. On partly annotated data the last is no F1 of the pipeline."""
    return ["Precision", "Recall", "Agreement" if scores.is_partial else "F1"]


def notify_of_caveats(evaluation: Evaluation, model: str, choice: LabelChoice) -> None:
    """Say what would make the scores mean less than they seem to."""
    if evaluation.caveat:
        notify(f"Notice: {evaluation.caveat}")
    if evaluation.n_unknown_tokens:
        notify(
            f"Notice: Gold tokens without annotation: {evaluation.n_unknown_tokens:,}. "
            f"Entities from {model} that touch them, and are not scored: {evaluation.n_ignored:,}."
        )
    if evaluation.n_lost:
        notify(
            f"Notice: Gold entities that split a token: {evaluation.n_lost:,}. They are scored by "
            "their characters, so a pipeline with these tokens misses them."
        )
    notify_of_foreign_labels(evaluation, model, choice)
    if not evaluation.overall.predicted + evaluation.n_ignored:
        question = "Does it have a trained entity recogniser?"
        if choice.labels:
            question = "Only those of --labels count. If it names them otherwise, give --map."
        notify(f"Notice: {model} found no entities. {question}")
