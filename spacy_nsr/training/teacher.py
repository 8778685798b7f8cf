"""Learning from a teacher: its labels as the data, and how the student compares with it."""

import shlex
import time
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.errors import CorpusWarning, printable
from ..evaluation.labels import LabelChoice
from ..progress import say
from .data import Data, entity_labels, items_of, load_examples
from .development import Development
from .labelling import Labelling
from .material import Material, read_material
from .output import LABELS

_MOST_FOREIGN = 0.05  # of the entities. Small development data may lack a rare label by chance.
_EVERY_TEXT_WAS_READ = {"empty": "outside"}


class Teacher:
    def __init__(self, nlp: Language, folder: Path, choice: LabelChoice, resume: bool) -> None:
        self._nlp, self._choice, self._resume = nlp, choice, resume
        self._train, self._dev = (
            Labelling(nlp, folder / f"{name}.jsonl", folder / "checkpoint" / f"{name}.json")
            for name in (LABELS, f"{LABELS}-dev")
        )
        self._labelled: dict[str, Doc] = {}
        self._beside_gold: list[Example] = []  # its labels for the texts of gold development data

    def label(self, student: Language, material: Material) -> dict[str, Doc]:
        """For each text, a Doc of the student's with the teacher's entities."""
        self._train.run(material.all_texts, self._resume)
        docs = (example.reference for example in self._read(student, self._train, "train"))
        self._labelled = {doc.text: doc for doc in docs}
        return self._labelled

    def development(
        self, student: Language, dev: Data, options: Mapping[str, Any], others: Collection[str]
    ) -> tuple[list[Example], bool]:
        """The data, and whether it is gold. `others` are labels that need no teacher."""
        dev = dev if isinstance(dev, str | PathLike) else list(items_of(student, dev))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", CorpusWarning)  # It is read again, as gold.
            material = read_material(student, dev, "dev", options, LabelChoice())
        texts = material.all_texts
        gold = load_examples(student, dev, "dev", options, self._choice) if material.gold else None
        is_new = not self._dev.target.exists()
        self._dev.run(texts, self._resume)
        try:
            labelled = self._read(student, self._dev, "dev")
            if gold:
                self._check_labels(labelled, gold, others)
                self._beside_gold = labelled
        except ValueError:
            if is_new:  # Or the mended command would need --force.
                self._dev.target.unlink()
            raise
        return gold or labelled, bool(gold)

    def _read(self, student: Language, labelling: Labelling, split: str) -> list[Example]:
        return load_examples(student, labelling.target, split, _EVERY_TEXT_WAS_READ, self._choice)

    def _check_labels(
        self, labelled: list[Example], gold: list[Example], others: Collection[str]
    ) -> None:
        """Weights chosen and calibrated on other labels than the teacher's would be of no use."""
        theirs, ours = entity_labels(labelled), entity_labels(gold)
        declared = (label for labels in self._nlp.pipe_labels.values() for label in labels)
        untaught = set(ours) - {*theirs, *others, *map(self._choice.name_of, declared)}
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
        """The student's agreement with the teacher on held-out text, and their speeds' ratio."""
        labelled = [example.reference for example in self._beside_gold]
        labelled = labelled or [self._labelled.get(doc.text, doc) for doc in dev.gold]
        began = time.perf_counter()
        examples = dev.predict_on_strings(labelled)
        n_tokens = sum(map(len, examples))
        ours, theirs = n_tokens / (time.perf_counter() - began), self._train.tokens_a_second()
        agreement = dev.score(examples).overall.f1
        say(
            f"On {n_tokens:,} held-out tokens, the student agrees with the teacher at "
            f"{100 * agreement:.2f}. It is {ours / theirs:.1f} times as fast: {ours:,.0f} tokens "
            f"a second against {theirs:,.0f}."
        )
        return {"teacher_agreement": agreement, "teacher_speedup": ours / theirs}
