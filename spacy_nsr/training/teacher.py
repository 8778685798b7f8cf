"""Learning from a teacher: its labels as the data, and how the student compares with it."""

import time
import warnings
from collections.abc import Collection
from os import PathLike
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus import CorpusWarning, read_docs
from .data import Data, items_of
from .development import f1_of, running, tally
from .labelling import Labelling
from .plan import Plan
from .progress import Progress
from .roles import Roles
from .texts import has_entities, read_texts

_FILES = {"train": "model-labelled", "dev": "model-labelled-dev"}


class Teacher:
    def __init__(self, teacher: Language, folder: Path, progress: Progress) -> None:
        self._progress = progress
        self._labellings = {
            split: Labelling(
                teacher, folder / f"{name}.jsonl", folder / "checkpoint" / f"{name}.json"
            )
            for split, name in _FILES.items()
        }
        self._beside_gold: Path | None = None  # its labels for the texts of gold development data

    def label(
        self, nlp: Language, plan: Plan, train: Data, dev: Data | None, resume: bool, force: bool
    ) -> tuple[Data, Data | None]:
        """The data to learn from. Development data that has entities of its own keeps them."""
        texts = {"train": read_texts(nlp, train, "train", plan.read_options("train"))}
        if dev is not None:
            dev = dev if isinstance(dev, str | PathLike) else list(items_of(nlp, dev))
            options = plan.read_options("dev")
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", CorpusWarning)  # It is read again, as gold.
                texts["dev"] = read_texts(nlp, dev, "dev", options)
                is_gold = has_entities(nlp, dev, options)
            if is_gold:
                self._beside_gold = self._labellings["dev"].target
            else:
                dev = self._labellings["dev"].target
                plan.drop_read_options("dev")
        for split in texts:
            self._labellings[split].run(texts[split], self._progress, resume=resume, force=force)
        plan.drop_read_options("train")
        return self._labellings["train"].target, dev

    def compare(
        self, nlp: Language, roles: Roles, dev: list[Example], kept: Collection[str]
    ) -> dict[str, float]:
        """The student's F1 against the teacher on held-out text, and the ratio of their speeds."""
        labelled: list[Doc] = [example.reference for example in dev]
        if self._beside_gold:
            labelled = list(read_docs(self._beside_gold, nlp))
        texts = [doc.text for doc in labelled]
        with running(nlp, [*roles.before, *roles.live]):
            began = time.perf_counter()
            docs = list(nlp.pipe(texts))
            seconds = time.perf_counter() - began
        n_tokens = sum(map(len, docs))
        ours, theirs = n_tokens / seconds, self._labellings["train"].tokens_a_second()
        tallies = tally(map(Example, docs, labelled), lambda label: label not in kept)
        agreement = float(f1_of(*tallies.T))
        self._progress.say(
            f"On {n_tokens:,} held-out tokens, the student agrees with the teacher at F1 "
            f"{100 * agreement:.2f}. It is {ours / theirs:.1f} times as fast: {ours:,.0f} tokens "
            f"a second against {theirs:,.0f}."
        )
        return {"teacher_agreement": agreement, "teacher_speedup": ours / theirs}
