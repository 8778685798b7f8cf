"""`spacy-nsr annotate`: find the entities in files of any size."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .. import annotation
from ..corpus import ReadOptions
from ..corpus.errors import count
from ..corpus.files import format_of_name
from ..corpus.writers import OUTPUT_FORMATS
from ..redaction.keys import FIELD
from .label_flags import split_items
from .messages import notify
from .options import Code, Force, GpuId
from .reader_flags import with_reader_flags

Output = Annotated[
    Path, typer.Argument(help="A .jsonl, .spacy or .conll file, or - for standard output.")
]
OutputFormat = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="jsonl, spacy or columns. By default from the suffix."),
]
MaxLength = Annotated[
    int | None, typer.Option(min=1, help="The most characters in a document (spaCy: 1000000).")
]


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
    output: Output,
    output_format: OutputFormat = None,
    n_process: Annotated[
        int | None,
        typer.Option("--n-process", "-n", min=1, help="Worker processes: 1, or Ray's choice."),
    ] = None,
    batch_size: Annotated[int, typer.Option(min=1, help="The most documents in a batch.")] = 64,
    max_length: MaxLength = None,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Report bad records and go on without them.")
    ] = False,
    ray: Annotated[
        bool, typer.Option("--ray", help="Run on Ray: the cluster at RAY_ADDRESS, or a local one.")
    ] = False,
    aliases: Annotated[
        bool, typer.Option("--aliases", help="Give the mentions of one entity the same id.")
    ] = False,
    redact: Annotated[
        bool, typer.Option("--redact", help="Replace names and identifiers by [LABEL].")
    ] = False,
    labels: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="With --redact, hide only these: PERSON,EMAIL."),
    ] = None,
    keep_fields: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="With --redact, pass these fields on unread: id."),
    ] = None,
    key: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="With --redact, write [PERSON_1], and here the key for restore."
        ),
    ] = None,
    force: Force = False,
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
    output_format = choose_format(output, output_format)
    if (labels or keep_fields) and not redact:
        raise ValueError("--labels and --keep-fields say what --redact hides. Add --redact.")
    if key and not redact:
        raise ValueError("--key is where --redact keeps what it hides. Add --redact.")
    if key and output_format == "columns":
        raise ValueError("Columns lose the spaces, and cannot be restored. Write .jsonl or .spacy.")
    if key and FIELD in split_items(keep_fields):
        raise ValueError(f"--key writes the field {FIELD!r} itself. Take it out of --keep-fields.")
    if aliases and output_format == "columns":
        raise ValueError("Columns have no place for the ids of --aliases. Write .jsonl or .spacy.")
    annotator = annotation.Annotator(
        model,
        output_format,
        options.text_key or "text",
        max_length,
        gpu_id,
        code,
        redact,
        labels or (),
        adds_aliases=aliases,
        has_key=key is not None,
    )
    tally = annotation.annotate(
        annotator,
        source,
        output,
        options,
        n_process=n_process,
        batch_size=batch_size,
        skip_bad=skip_bad,
        ray=ray,
        force=force,
        keep_fields=split_items(keep_fields),
        key=key,
    )
    found = count(tally.entities, "hidden span" if redact else "entity")
    target = "standard output" if str(output) == "-" else output
    skipped = f", and skipped {count(tally.skipped, 'bad record')}" if tally.skipped else ""
    notify(f"Wrote {count(tally.documents, 'document')} with {found} to {target}{skipped}.")


def choose_format(output: Path, chosen: str | None) -> str:
    # Such files are read as columns, but are not what is written here.
    if chosen is None and not {".csv", ".conllu"} & set(output.suffixes):
        chosen = "jsonl" if str(output) == "-" else format_of_name(output)
    if chosen not in OUTPUT_FORMATS:
        raise ValueError(
            f"Cannot tell how to write {output}. End its name in .jsonl, .spacy or .conll, "
            f"or give --output-format with one of {', '.join(OUTPUT_FORMATS)}."
        )
    return chosen
