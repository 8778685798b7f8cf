"""`spacy-nsr suggest`: the texts to label next, with the model's entities to correct."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .. import annotation
from ..corpus import ReadOptions, errors
from .annotate import MaxLength, Output, OutputFormat, choose_format
from .messages import notify
from .options import Code, Force, GpuId
from .reader_flags import with_reader_flags


@with_reader_flags
def suggest(
    model: Annotated[str, typer.Argument(help="A pipeline with nsr_ner, such as en_nsr.")],
    source: Annotated[Path, typer.Argument(metavar="TEXTS", help="Any input of annotate.")],
    output: Output,
    count: Annotated[int, typer.Option(min=1, help="How many texts to choose.")] = 20,
    output_format: OutputFormat = None,
    max_length: MaxLength = None,
    force: Force = False,
    gpu_id: GpuId = -1,
    code: Code = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Choose the texts from which the model would learn the most, and write them as annotate does.

    \b
    Example:
      spacy-nsr suggest model/model-best articles/ to-label.jsonl --count 20
    """
    options, output_format = ReadOptions(**read_options), choose_format(output, output_format)
    text_key = options.text_key or "text"
    annotator = annotation.Annotator(model, output_format, text_key, max_length, gpu_id, code)
    tally = annotation.suggest(annotator, source, output, options, count, force)
    target = "standard output" if str(output) == "-" else output
    notify(f"Wrote {errors.count(tally.documents, 'document')} to {target}.")
    if tally.documents < count:
        notify("Notice: There are no more, but for near repeats and texts without words.")
