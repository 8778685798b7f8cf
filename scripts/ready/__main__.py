"""The steps of the workflow `ready`. Each goes on from where it was stopped."""

from collections.abc import Iterator
from pathlib import Path

import typer

from spacy_nsr.cli.overrides import read_overrides

from ..configure import prepare_vectors
from . import students
from .corpora import read_corpus
from .lessons import labels_file
from .passages import Passage, read_lines
from .sources import CORPORA, TEXTS

app = typer.Typer(help=__doc__, pretty_exceptions_enable=False)


@app.command()
def pieces(output: Path) -> None:
    """Make a table of word pieces like the package's."""
    from .pieces import write_table

    write_table(output)


@app.command()
def teacher(data: Path, work: Path) -> None:
    """Train the multilingual teacher."""
    from .teachers import train_multilingual

    train_multilingual(data, work / "teacher")


@app.command()
def label(lang: str, teacher: str, data: Path, work: Path) -> None:
    """Have the teacher for `en` or `xx` label its texts."""
    from . import teachers

    def jobs() -> Iterator[tuple[Path, list[Passage]]]:
        for corpus in CORPORA:
            if corpus.lang == lang and not corpus.fine_scheme:
                passages = read_corpus(corpus, corpus.file(data))
                yield labels_file(work, "labelled", corpus.name), passages
        for texts in filter(lambda texts: texts.lang == lang, TEXTS):
            for path in sorted((data / "text" / texts.name).glob("*.jsonl*")):
                yield labels_file(work, texts.name, path.name), list(read_lines(path))

    teachers.label(teacher, jobs())


@app.command()
def train(lang: str, data: Path, work: Path, vectors: str = "", overrides: str = "") -> None:
    """Train the student for `en` or `xx`."""
    settings = read_overrides(f"--{item}" for item in overrides.split())
    if vectors:
        settings["paths.vectors"] = prepare_vectors(vectors, lang)[0]
    students.train(lang, data, work, work / "students" / lang, settings)


@app.command()
def pack(lang: str, data: Path, work: Path) -> None:
    """Score the student, and write it to WORK/LANG_nsr as it ships."""
    trained = work / "students" / lang / "model-best"
    students.pack(lang, data, work, trained, work / f"{lang}_nsr")


if __name__ == "__main__":
    app()
