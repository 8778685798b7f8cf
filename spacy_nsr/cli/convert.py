"""`spacy-nsr convert`: annotated files to spaCy's binary format or to JSON Lines."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..corpus import read_docs
from ..corpus.errors import count
from ..corpus.writers import pack, to_gold_line
from ..loading import import_code, load_pipeline
from ..output import write_file
from ..progress import with_progress
from .messages import show
from .options import Code, Force
from .reader_flags import with_reader_flags


@with_reader_flags
def convert(
    source: Annotated[
        Path,
        typer.Argument(help="An annotated file, a folder, or - for standard input."),
    ],
    dest: Annotated[Path, typer.Argument(help="The .spacy or .jsonl file to write.")],
    lang: Annotated[
        str, typer.Option("--lang", "-l", help="The language whose tokenizer splits plain texts.")
    ] = "en",
    pipeline: Annotated[
        str | None, typer.Option(help="A pipeline whose tokenizer to use in place of --lang.")
    ] = None,
    force: Force = False,
    code: Code = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Convert annotated files to .spacy, keeping documents and sentences, or to .jsonl.

    The form, the encoding, the columns and the tagging scheme are inferred and printed. The
    other options override these guesses.

    \b
    Example:
      spacy-nsr convert train.conll train.spacy
      spacy-nsr convert label-studio.json train.spacy
    """
    if dest.suffix not in (".spacy", ".jsonl"):
        example = dest / "train.spacy" if dest.is_dir() else "train.spacy"
        raise ValueError(f"The file to write must end in .spacy or .jsonl, such as {example}.")
    if dest.exists() and source.resolve() in (dest.resolve(), *dest.resolve().parents):
        raise ValueError(f"{dest} is part of the input. Write the output somewhere else.")
    import_code(code)
    docs = read_docs(source, load_pipeline(pipeline or f"blank:{lang}"), **read_options)
    docs = with_progress(docs, "Converting")
    with write_file(dest, "wb", force=force) as file:
        if dest.suffix == ".spacy":
            converted = pack(docs)
            total = len(converted)
            file.write(converted.to_bytes())
        else:
            total = sum(bool(file.write(to_gold_line(doc))) for doc in docs)
    show(f"Wrote {count(total, 'document')} to {dest}.")
