"""Raw texts for a teacher to label, from files or from Python."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus import ReadOptions, read_docs
from ..corpus.errors import Notices
from ..corpus.files import find_files
from ..corpus.reading import may_hold_labels, read_entries
from ..corpus.source import display_name
from .data import Data, items_of

# A longer text is cut, so that a book in one file can be resumed, and part of it held out.
_MAX_CHARACTERS = 10_000
_BREAKS = ("\n\n", ".\n", ". ", "\n", " ")  # the best place for a cut first


class Text(NamedTuple):
    place: str
    text: str


def read_texts(nlp: Language, data: Data, argument: str, options: Mapping[str, Any]) -> list[Text]:
    """The texts that are not blank, without any entities that they have."""
    texts = [
        Text(place, piece)
        for place, text in _whole_texts(nlp, data, argument, ReadOptions(**options))
        for piece in _pieces(text)
        if piece.strip()
    ]
    if not texts:
        place = f" ({data})" if isinstance(data, str | PathLike) else ""
        raise ValueError(f"The {argument} data{place} has no text for the teacher to label.")
    return texts


def has_entities(nlp: Language, data: Data, options: Mapping[str, Any]) -> bool:
    for item in items_of(nlp, data):
        match item:
            case PathLike():
                if _file_has_entities(nlp, Path(item), options):
                    return True
            case Doc(ents=[_, *_]) | Example(reference=Doc(ents=[_, *_])) | (_, dict()):
                return True
    return False


def _file_has_entities(nlp: Language, path: Path, options: Mapping[str, Any]) -> bool:
    settings = ReadOptions(**options)
    if not any(may_hold_labels(file, nlp.vocab, settings) for file in find_files(path)):
        return False
    return any(doc.ents for doc in read_docs(path, nlp, **options))


def _whole_texts(nlp: Language, data: Data, argument: str, options: ReadOptions) -> Iterator[Text]:
    for i, item in enumerate(items_of(nlp, data)):
        place = f"{argument}[{i}]"
        match item:
            case PathLike():
                path, notices = Path(item), Notices()
                name, files = display_name(path), find_files(path)
                for entry in read_entries(name, files, nlp.vocab, options, notices, gold=False):
                    yield Text(entry.first_place, entry.text)
                notices.give()
            case (str() as text) | (str() as text, dict()) | Doc(text=text) | Example(text=text):
                yield Text(place, text)
            case _:
                raise TypeError(
                    f"{place} is a {type(item).__name__}. Give texts, Docs or the path of a file."
                )


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > _MAX_CHARACTERS:
        earliest, end = start + _MAX_CHARACTERS // 2, start + _MAX_CHARACTERS
        places = ((text.rfind(mark, earliest, end), len(mark)) for mark in _BREAKS)
        end = next((place + length for place, length in places if place >= 0), end)
        yield text[start:end]
        start = end
    yield text[start:]
