"""`spacy-nsr convert`: annotated files to spaCy's binary format."""

from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.tokens import DocBin
from tqdm import tqdm

from ..corpus import read_docs
from ..corpus.errors import count
from ..output import write_file
from .messages import show
from .pipelines import Code, import_code, load_pipeline
from .reader_flags import with_reader_flags


@with_reader_flags
def convert(
    source: Annotated[
        Path,
        typer.Argument(help="An annotated file, a folder, or - for standard input."),
    ],
    dest: Annotated[Path, typer.Argument(help="The .spacy file to write.")],
    lang: Annotated[
        str, typer.Option("--lang", "-l", help="The language whose tokenizer splits plain texts.")
    ] = "en",
    pipeline: Annotated[
        str | None, typer.Option(help="A pipeline whose tokenizer to use in place of --lang.")
    ] = None,
    code: Code = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Convert annotated files to .spacy, keeping documents and sentences.

    The form, the encoding, the columns and the tagging scheme are inferred and printed. The
    other options override these guesses.

    \b
    Example:
      spacy-nsr convert train.conll train.spacy
      spacy-nsr convert label-studio.json train.spacy
    """
    if dest.suffix != ".spacy":
        raise ValueError(
            f"The file to write must end in .spacy, such as {dest / 'train.spacy'}."
            if dest.is_dir()
            else f"The file to write must end in .spacy, and {dest} does not."
        )
    if source.is_dir() and dest.exists() and source.resolve() in dest.resolve().parents:
        raise ValueError(f"{dest} is part of the input. Write the output somewhere else.")
    import_code(code)
    docs = read_docs(source, load_pipeline(pipeline or f"blank:{lang}"), **read_options)
    with write_file(dest, "wb", force=True) as file:
        with tqdm(docs, desc="Converting", unit=" docs", delay=2, leave=False, disable=None) as bar:
            converted = DocBin(docs=bar, store_user_data=True)
        file.write(converted.to_bytes())
    show(f"Wrote {count(len(converted), 'document')} to {dest}.")
