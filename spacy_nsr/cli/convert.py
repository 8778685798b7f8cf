"""`spacy-nsr convert`: annotated files to spaCy's binary format."""

from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.tokens import DocBin

from ..corpus import atomic_write, read_docs
from .pipelines import load_pipeline
from .reader_flags import with_reader_flags


@with_reader_flags
def convert(
    source: Annotated[Path, typer.Argument(help="A column file, JSON Lines, or a folder of them.")],
    dest: Annotated[Path, typer.Argument(help="The .spacy file to write.")],
    lang: Annotated[str, typer.Option("--lang", "-l", help="Language of the tokenizer.")] = "xx",
    *,
    read_options: dict[str, Any],
) -> None:
    """Convert annotated files to .spacy, keeping documents and sentences.

    \b
    Example:
      spacy-nsr convert train.conll train.spacy
    """
    docs = DocBin(docs=read_docs(source, load_pipeline(f"blank:{lang}"), **read_options))
    with atomic_write(dest, "wb") as file:
        file.write(docs.to_bytes())
    typer.echo(f"Wrote {len(docs):,} documents to {dest}")
