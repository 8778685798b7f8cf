"""Pairs, Docs and Examples from Python, through the same checks as files."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from .alignment import Aligner
from .entry import Entry, Mark
from .errors import CorpusError, Notices
from .formats.json_fields import holds_spans, read_marks
from .options import ReadOptions
from .reading import read_docs


def read_gold(
    items: Iterable[object], nlp: Language, name: str, first: int = 0, /, **options: Any
) -> Iterator[Doc | Example]:
    """Gold Docs from paths, Docs and pairs of a text and its annotations. Examples stay Examples.

    Messages call an item `name[i]`. No item is changed: one that needs mending is copied.
    """
    notices = Notices()
    aligner = Aligner(nlp, ReadOptions(**options), notices)
    if key := options.get("spans_key"):
        items = list(items)
        key = key if any(_has_group(item, key) for item in items) else None
    for i, item in enumerate(items, first):
        if isinstance(item, PathLike):
            yield from read_docs(Path(item), nlp, **options)
            continue
        try:
            entry, example = _entry(f"{name}[{i}]", item, nlp)
            _take_group(entry, key)
        except (ValueError, KeyError) as error:
            raise CorpusError(f"{name}[{i}]: {error}") from error
        entry.check_text(nlp)
        doc = aligner.make_doc(entry)
        if example is None:
            yield doc
        else:
            yield example if doc is example.reference else Example(example.predicted, doc)
    aligner.finish()
    notices.give()


def _has_group(item: object, key: str) -> bool:
    match item:
        case Doc():
            return key in item.spans
        case Example():
            return key in item.reference.spans
        case (_, {"spans": groups}):
            return key in groups
    return False


def _take_group(entry: Entry, key: str | None) -> None:
    """Where some Docs have the group, one without it has no such spans."""
    if key and isinstance(doc := entry.tokens, Doc):
        spans = doc.spans.get(key, ())
        entry.marks = [Mark(span.start_char, span.end_char, span.label_) for span in spans]
        entry.tokens, entry.can_say_empty = doc.copy(), True


def _entry(place: str, item: object, nlp: Language) -> tuple[Entry, Example | None]:
    match item:
        case Doc():
            return Entry(place, item.text, tokens=item), None
        case Example():
            return Entry(place, item.reference.text, tokens=item.reference), item
        case (str() | Doc() as text, dict() as annotations):
            rest, marks = dict(annotations), None
            if rest.get("entities") in ([], ()) or holds_spans(rest.get("entities")):
                marks = read_marks(rest.pop("entities"), "entities")
            if isinstance(text, str) and not rest:
                return Entry(place, text, marks), None
            example = Example.from_dict(
                nlp.tokenizer(text) if isinstance(text, str) else text, rest
            )
            return Entry(place, example.reference.text, marks, example.reference), example
    raise TypeError(
        f"{place} is a {type(item).__name__}. Give Docs with entities, Examples, pairs such as "
        '("Ana rows", {"entities": [(0, 3, "PER")]}), or the path of a file.'
    )
