"""The steps of the workflow `student`, which builds a small pipeline from a folder of text."""

import sys
from pathlib import Path

import spacy
import typer
from spacy.language import Language

from spacy_nsr import cli

from .configure import prepare_vectors

app = typer.Typer(help=__doc__)
COMPONENT = "nsr_ner"


@app.command()
def train(texts: str, teacher: str, vectors: str, output: str, overrides: str = "") -> None:
    """Label the texts and learn from them, going on from where an earlier run stopped."""
    if not texts or not vectors:
        sys.exit(
            "Error: name the raw text with --vars.texts, and word vectors with --vars.vectors."
        )
    options = {
        "--teacher": teacher,
        "--config": "nsr_student",
        "--vectors": prepare_vectors(vectors, "en")[0],
        "--output": output,
    }
    arguments = [text for option in options.items() for text in option]
    cli.app(["train", texts, "--resume", *arguments, *(f"--{item}" for item in overrides.split())])


def self_contained(trained: Language, **changes: object) -> Language:
    """The recogniser alone. Its vectors are packed, so it needs no table and no list of words."""
    settings = dict(trained.config["components"][COMPONENT])
    tokenizer = {"nlp": {"tokenizer": trained.config["nlp"]["tokenizer"]}}
    nlp = spacy.blank(trained.lang or "xx", config=tokenizer)
    pipe = nlp.add_pipe(settings.pop("factory"), config=settings | changes)
    pipe.from_bytes(trained.get_pipe(COMPONENT).to_bytes(exclude=["vocab"]))  # type: ignore[attr-defined]
    nlp.meta["performance"] = trained.meta.get("performance", {})
    return nlp


@app.command()
def pack(model: Path, output: Path, name: str = "nsr", version: str = "0.1.0") -> None:
    """Write the trained pipeline without its table of vectors."""
    nlp = self_contained(spacy.load(model))
    nlp.meta.update(name=name, version=version)
    nlp.to_disk(output)
    size = sum(path.stat().st_size for path in output.rglob("*") if path.is_file())
    print(f"Wrote {output}: {size / 1e6:.1f} MB")


if __name__ == "__main__":
    app()
