"""`spacy-nsr report`: one HTML page that shows what a pipeline found, and why."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.language import Language
from spacy.tokens import Doc

from ..corpus import ReadOptions, read_docs
from ..corpus.docs import remember_place
from ..corpus.files import find_files
from ..corpus.reading import may_hold_labels
from ..corpus.records import read_records
from ..evaluation.report import DEFAULT_MAX_TOKENS, render_report
from ..loading import import_code, load_pipeline
from ..output import write_file
from ..progress import with_progress
from .messages import show
from .options import Code, Force, GpuId
from .reader_flags import with_reader_flags
from .scoring import RawText, refuse_to_overwrite


@with_reader_flags
def report(
    model: Annotated[str, typer.Argument(help="A spaCy pipeline: a folder or a package.")],
    source: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="Plain text or annotated data: a file or a folder."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path(
        "report.html"
    ),
    gold: Annotated[
        bool, typer.Option(help="Take the input's entities as the right answers, or read no tags.")
    ] = True,
    raw_text: RawText = False,
    max_tokens: Annotated[
        int, typer.Option(min=1, help="Show this many tokens; the page says what was left out.")
    ] = DEFAULT_MAX_TOKENS,
    force: Force = False,
    gpu_id: GpuId = -1,
    code: Code = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Write one self-contained HTML page: entities, confidence, skip edges and errors.

    \b
    Example:
      spacy-nsr report training/model-best dev.conll --output report.html
    """
    import_code(code)
    refuse_to_overwrite(source, output)
    with write_file(output, force=force) as file:
        nlp = load_pipeline(model, gpu_id)
        page = render_report(
            nlp,
            with_progress(_read(source, nlp, gold, read_options), "Labelling"),
            title=f"{model} on {source}",
            raw_text=raw_text,
            max_tokens=max_tokens,
        )
        file.write(page)
    show(f"Wrote {output}")


def _read(source: Path, nlp: Language, gold: bool, read_options: dict[str, Any]) -> Iterator[Doc]:
    """Annotated input as gold Docs; anything else as `annotate` reads it, without entities."""
    files, options = find_files(source), ReadOptions(**read_options)
    if gold and not options.input_format and (pipes := [f for f in files if not f.is_file()]):
        raise ValueError(
            f"{pipes[0]} can be read only once, so name its format with --input-format."
        )
    if gold and any(may_hold_labels(file, nlp.vocab, options) for file in files):
        yield from read_docs(source, nlp, **read_options)
        return
    nlp.max_length = sys.maxsize  # Of a long text, only the part that is shown gets labelled.
    for record in read_records(str(source), files, nlp.vocab, options):
        doc = record.to_doc(nlp)
        remember_place(doc, record.place)
        yield doc
