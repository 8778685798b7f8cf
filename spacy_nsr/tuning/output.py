"""Saving a tuned copy of a pipeline, whole or not at all."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from spacy.language import Language

from ..training.files import replace_folder
from .driver import find_recognizer


@contextmanager
def tuned_copy(nlp: Language, folder: Path, inputs: Sequence[Path], force: bool) -> Iterator[None]:
    """Save the pipeline as it is now, but with the recogniser as the block leaves it.

    So a bad folder fails before the work, and the development data's words are not saved.
    """
    pipe, target = find_recognizer(nlp), folder.resolve()
    for source in filter(None, [nlp.path, *inputs]):
        if target.is_relative_to(source.resolve()) or source.resolve().is_relative_to(target):
            raise ValueError(f"{folder} overlaps the input {source}. Choose another --output.")
    if target.is_file() or (target.is_dir() and any(target.iterdir())):
        if not (target / "config.cfg").is_file():
            raise FileExistsError(f"{folder} exists, and is no pipeline. Choose another --output.")
        if not force:
            raise FileExistsError(
                f"{folder} holds a pipeline. Replace it with --force, or choose another --output."
            )
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".draft-") as scratch:
        draft = Path(scratch, "pipeline")
        nlp.to_disk(draft)
        yield
        pipe.to_disk(draft / pipe.name, exclude=["vocab"])
        replace_folder(draft, target)
