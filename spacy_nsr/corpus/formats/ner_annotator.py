"""NER Annotator's export: one object with its `classes`, and spaCy's classic pairs."""

from collections.abc import Iterator
from functools import partial

from ..entry import Entry
from ..input import Input
from ._json import items_under
from .spacy_classic import read_pair


def is_mine(file: Input) -> bool:
    return any(
        {"classes", "annotations"} <= record.keys() and "text" not in record
        for record in file.objects
    )


def read(file: Input) -> Iterator[Entry]:
    yield from file.each(items_under(file, "annotations", "text"), partial(read_pair, file))
    file.reading = f"{file.source.encoding}, NER Annotator's JSON"
