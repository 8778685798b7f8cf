"""`spacy-nsr restore`: put back what `annotate --redact --key` has hidden."""

from pathlib import Path
from typing import Annotated

import typer

from .. import annotation
from ..corpus.errors import count
from ..corpus.files import format_of_name
from .messages import notify
from .options import Force


def restore(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="The redacted file, or - for standard input.")
    ],
    output: Annotated[Path, typer.Argument(help="A .jsonl file, or - for standard output.")],
    key: Annotated[Path, typer.Option(metavar="FILE", help="The key that was written with it.")],
    force: Force = False,
) -> None:
    """Give redacted texts their names and identifiers back.

    \b
    Example:
      spacy-nsr restore shareable.jsonl letters.jsonl --key letters.key
    """
    if str(output) != "-" and format_of_name(output) != "jsonl":
        raise ValueError(f"restore writes JSON Lines. End the name {output} in .jsonl.")
    n_documents = annotation.restore(source, output, key, force)
    target = "standard output" if str(output) == "-" else output
    notify(f"Wrote {count(n_documents, 'document')} to {target}.")
