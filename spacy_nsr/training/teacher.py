"""Learning from a teacher: its labels as the data, and how the student compares with it."""

import shlex
import time
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.errors import CorpusWarning, Notices, printable
from ..corpus.files import find_files
from ..corpus.options import ReadOptions
from ..corpus.reading import may_hold_labels, read_docs, read_entries
from ..corpus.source import display_name
from ..evaluation.labels import LabelChoice
from ..progress import say
from .data import Data, describe, entity_labels, items_of, load_examples
from .development import Development
from .labelling import Labelling, Text
from .output import LABELS
from .plan import Plan

# A longer text is cut, so that a book in one file can be resumed, and part of it held out.
_MAX_CHARACTERS = 10_000
_BREAKS = ("\n\n", ".\n", ". ", "\n", " ")  # the best place for a cut first
_MOST_FOREIGN = 0.05  # of the entities. Small development data may lack a rare label by chance.
_EVERY_TEXT_WAS_READ = {"empty": "outside"}


class Teacher:
    def __init__(self, nlp: Language, folder: Path, choice: LabelChoice, resume: bool) -> None:
        self._nlp, self._choice, self._resume = nlp, choice, resume
        self._train, self._dev = (
            Labelling(nlp, folder / f"{name}.jsonl", folder / "checkpoint" / f"{name}.json")
            for name in (LABELS, f"{LABELS}-dev")
        )
        self._beside_gold: list[Example] = []  # its labels for the texts of gold development data

    def label(
        self, student: Language, plan: Plan, train: Data, dev: Data | None
    ) -> tuple[list[Example], list[Example] | None]:
        """The data to learn from. Development data that has entities of its own keeps them."""
        texts = read_texts(student, train, "train", plan.read_options("train"))
        examples = (
            None if dev is None else self._development(student, dev, plan.read_options("dev"))
        )
        self._train.run(texts, self._resume)
        return self._read(student, self._train, "train"), examples

    def _development(
        self, student: Language, dev: Data, options: Mapping[str, Any]
    ) -> list[Example]:
        dev = dev if isinstance(dev, str | PathLike) else list(items_of(student, dev))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", CorpusWarning)  # It is read again, as gold.
            texts = read_texts(student, dev, "dev", options)
            is_gold = _has_entities(student, dev, options)
        gold = load_examples(student, dev, "dev", options, self._choice) if is_gold else None
        is_new = not self._dev.target.exists()
        self._dev.run(texts, self._resume)
        try:
            labelled = self._read(student, self._dev, "dev")
            if gold:
                self._check_labels(labelled, gold)
                self._beside_gold = labelled
        except ValueError:
            if is_new:  # Or the mended command would need --force.
                self._dev.target.unlink()
            raise
        return gold or labelled

    def _read(self, student: Language, labelling: Labelling, split: str) -> list[Example]:
        return load_examples(student, labelling.target, split, _EVERY_TEXT_WAS_READ, self._choice)

    def _check_labels(self, labelled: list[Example], gold: list[Example]) -> None:
        """Weights chosen and calibrated on other labels than the teacher's would be of no use."""
        theirs, ours = entity_labels(labelled), entity_labels(gold)
        declared = (label for labels in self._nlp.pipe_labels.values() for label in labels)
        untaught = set(ours) - {*theirs, *map(self._choice.name_of, declared)}
        unasked = set(theirs) - {*ours, *(self._choice.labels or ())}
        sides = (ours, untaught), (theirs, unasked)
        if all(
            sum(map(n.__getitem__, foreign)) <= _MOST_FOREIGN * n.total() for n, foreign in sides
        ):
            return
        gold_label = {ent.text: ent.label_ for eg in gold for ent in eg.reference.ents}
        ents = [ent for eg in labelled for ent in eg.reference.ents if ent.label_ in unasked]
        pairs = Counter((ent.label_, gold_label.get(ent.text)) for ent in ents)
        matches = {old: new for (old, new), n in pairs.items() if new and 2 * n > theirs[old]}
        renamed = ",".join(map("=".join, sorted({**self._choice.label_map, **matches}.items())))
        shared = ",".join(sorted((set(ours) - untaught) | set(matches.values())))
        flags = ["--map", renamed] * bool(renamed) + ["--labels", shared] * bool(shared)
        lists = [", ".join(sorted(labels)) or "none" for labels in (unasked, untaught)]
        raise ValueError(
            printable(
                f"The teacher and the development data have different labels. Only the teacher "
                f"has: {lists[0]}. Only the data has: {lists[1]}. Rename labels with --map "
                "OLD=NEW, and name those to learn with --labels (in Python, label_map and labels)."
                + f" Try: {shlex.join(flags)}"
                * bool(flags)
            )
        )

    def compare(self, dev: Development) -> dict[str, float]:
        """The student's F1 against the teacher on held-out text, and the ratio of their speeds."""
        labelled = [example.reference for example in self._beside_gold] or dev.gold
        began = time.perf_counter()
        examples = dev.predict_on_strings(labelled)
        n_tokens = sum(map(len, examples))
        ours, theirs = n_tokens / (time.perf_counter() - began), self._train.tokens_a_second()
        agreement = dev.score(examples).overall.f1
        say(
            f"On {n_tokens:,} held-out tokens, the student agrees with the teacher at F1 "
            f"{100 * agreement:.2f}. It is {ours / theirs:.1f} times as fast: {ours:,.0f} tokens "
            f"a second against {theirs:,.0f}."
        )
        return {"teacher_agreement": agreement, "teacher_speedup": ours / theirs}


def read_texts(nlp: Language, data: Data, argument: str, options: Mapping[str, Any]) -> list[Text]:
    """The texts that are not blank, without any entities that they have."""
    texts = [
        Text(place, piece)
        for place, text in _whole_texts(nlp, data, argument, ReadOptions(**options))
        for piece in _pieces(text)
        if piece.strip()
    ]
    if not texts:
        raise ValueError(f"{describe(data, argument)} has no text for the teacher to label.")
    return texts


def _has_entities(nlp: Language, data: Data, options: Mapping[str, Any]) -> bool:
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
    return any(doc.ents for doc in read_docs(path, nlp, **{"empty": "unknown", **options}))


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
