"""Reading data that may be part gold and part raw text, as with a teacher or name lists."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.docs import REJECTED_KEY, place_of
from ..corpus.errors import CorpusWarning, Notices
from ..corpus.examples import make_examples
from ..corpus.files import find_files
from ..corpus.in_memory import read_gold
from ..corpus.options import ReadOptions
from ..corpus.reading import may_hold_labels, read_entries, read_files
from ..corpus.source import display_name
from ..evaluation.labels import LabelChoice
from ..evaluation.mentions import has_entity_annotation
from .data import Data, describe, entity_labels, items_of, relabelled
from .labelling import Text

# A longer text is cut, so that a book in one file can be resumed, and part of it held out.
_MAX_CHARACTERS, _MAX_TOKENS = 10_000, 2_000
_BREAKS = ("\n\n", ".\n", ". ", "\n", " ")  # the best place for a cut first


class Material(NamedTuple):
    gold: list[Example]
    texts: list[Text]

    @property
    def all_texts(self) -> list[Text]:
        golds = (Text("a labelled document", example.reference.text) for example in self.gold)
        return [*self.texts, *(text for text in golds if text.text.strip())]


def read_material(
    nlp: Language, data: Data, argument: str, options: Mapping[str, Any], choice: LabelChoice
) -> Material:
    gold, texts = [], []
    for i, item in enumerate(items_of(nlp, data)):
        for each in _read_item(nlp, item, argument, i, options):
            if isinstance(each, Text):
                texts.append(each)
            else:
                gold.append(Example(each.predicted, relabelled(each.reference, choice)))
    if not entity_labels(gold):  # Then nobody has marked anything.
        gold, texts = [], texts + [Text(argument, example.text) for example in gold]
    texts = [Text(place, part) for place, text in texts for part in _pieces(text) if part.strip()]
    if not gold and not texts:
        raise ValueError(f"{describe(data, argument)} has no text to label.")
    return Material(list(make_examples(nlp, gold, max_length=_MAX_TOKENS)), texts)


def _read_item(
    nlp: Language, item: object, argument: str, index: int, options: Mapping[str, Any]
) -> Iterator[Text | Example]:
    place = f"{argument}[{index}]"
    match item:
        case str():
            yield Text(place, item)
        case PathLike():
            yield from _read_path(nlp, Path(item), ReadOptions(**{"empty": "unknown", **options}))
        case Doc() | Example() | (str() | Doc(), dict()):
            yield from _sorted_out(read_gold([item], nlp, argument, index, **options), place)
        case _:
            raise TypeError(
                f"{place} is a {type(item).__name__}. Give texts, Docs or the path of a file."
            )


def _read_path(nlp: Language, path: Path, options: ReadOptions) -> Iterator[Text | Example]:
    name, files, notices = display_name(path), find_files(path), Notices()
    labelled = [
        file
        for file in filter(Path.is_file, files)  # A pipe can be read only once.
        if file.with_suffix(".ann").exists() or may_hold_labels(file, nlp.vocab, options)
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CorpusWarning)  # It is read again.
        if labelled and not any(doc.ents for doc in read_files(name, labelled, nlp, options)):
            labelled = []
    if labelled:
        yield from _sorted_out(read_files(name, labelled, nlp, options), name)
    taken = set(labelled)
    if plain := [file for file in files if file not in taken]:
        for entry in read_entries(name, plain, nlp.vocab, options, notices, gold=False):
            yield Text(entry.first_place, entry.text)
    notices.give()


def _sorted_out(items: Iterable[Doc | Example], place: str) -> Iterator[Text | Example]:
    for item in items:
        example = item if isinstance(item, Example) else Example(item, item)
        gold = example.reference
        is_gold = has_entity_annotation(gold) or gold.spans.get(REJECTED_KEY)
        yield example if is_gold else Text(place_of(gold) or place, gold.text)


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > _MAX_CHARACTERS:
        earliest, end = start + _MAX_CHARACTERS // 2, start + _MAX_CHARACTERS
        places = ((text.rfind(mark, earliest, end), len(mark)) for mark in _BREAKS)
        end = next((place + length for place, length in places if place >= 0), end)
        yield text[start:end]
        start = end
    yield text[start:]
