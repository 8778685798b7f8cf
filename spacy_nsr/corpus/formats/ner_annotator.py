"""NER Annotator's export: one object with its `classes`, and spaCy's classic pairs."""

from collections.abc import Iterator
from functools import partial

from ..entry import Entry
from ..errors import CorpusError
from ..input import Input
from .spacy_classic import read_pair


def is_mine(file: Input) -> bool:
    return any(
        {"classes", "annotations"} <= record.keys() and "text" not in record
        for record in file.objects
    )


def read(file: Input) -> Iterator[Entry]:
    yield from file.each(_pairs(file), partial(read_pair, file))
    file.reading = f"{file.source.encoding}, NER Annotator's JSON"


def _pairs(file: Input) -> Iterator[tuple[str, object]]:
    for place, export in file.values.read(file.on_error):
        pairs = export.get("annotations") if isinstance(export, dict) else None
        if isinstance(pairs, list):
            yield from ((f"{place}, text {i}", pair) for i, pair in enumerate(pairs, 1))
        else:
            file.on_error(CorpusError(f"{place}: there is no list 'annotations'. Export it again."))
