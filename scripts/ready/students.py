"""Training a ready-made model, and writing it as it ships."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language
from spacy.training import Example

from spacy_nsr.ml.model import heads_shim
from spacy_nsr.training.assembly import from_config
from spacy_nsr.training.development import Development
from spacy_nsr.training.loop import Run
from spacy_nsr.training.output import RunFolder
from spacy_nsr.training.plan import Batch, Plan
from spacy_nsr.training.roles import assign_roles

from ..student import self_contained
from .lessons import Lessons, read_sources
from .scoring import scores
from .sources import CORPORA, MODELS, TEXTS, Credit
from .tasks import WithTasks

_CONFIG, _COMPONENT = "nsr_student", "nsr_ner"
_VERSION = "0.3.0"
_SAMPLE_TOKENS = 2_000_000  # from which the words that get an embedding are chosen
_PLAN = "training.", "corpora.", "system."
_ENCODER = f"components.{_COMPONENT}.model.tok2vec"
_SETTINGS: dict[str, dict[str, Any]] = {
    "en": {},
    "xx": {
        "nlp.lang": "xx",
        f"components.{_COMPONENT}.skip_edges.@misc": "spacy_nsr.LongRepeats.v1",
        f"{_ENCODER}.packed_vectors": 0,
        f"{_ENCODER}.max_words": 35_000,
        "corpora.train.augmenter.figure_label": "",
        "training.max_steps": 40_000,
    },
}
_DESCRIPTIONS = {
    "en": "English named entities with OntoNotes' 18 labels.",
    "xx": "People, organisations and places in any language.",
}
_WEAK_SPOTS = {
    "en": "Rare names in lower case, as in chat; products, laws, works of art and facilities.",
    "xx": "Organisations, and languages of which it saw no text, above all in other scripts.",
}
_LABELLING = (
    "Most of its training data is model-labelled; the sources say which part people labelled. "
    "Its card is docs/ready-models.md."
)


class _Stream(Plan):
    """Each step's batch is drawn from its own seed, so a run can be resumed."""

    def __init__(self, lessons: Lessons, overrides: Mapping[str, Any]) -> None:
        super().__init__(_CONFIG, overrides)
        block = {"augmenter": self._reader("train")["augmenter"]}
        augmenter = spacy.util.registry.resolve(block)["augmenter"]
        self.draw = partial(lessons.batch, augmenter=augmenter)

    def batches(self, nlp: Language, examples: list[Example]) -> Iterator[Batch]:
        for step in range(self.training["max_steps"] + 1):
            self.seed(step)
            yield 0, self.draw(self.training["batcher"]["size"])


class _Run(Run):
    fine_types: list[str]

    def _take_steps(self, batches: Iterator[Batch], start: int) -> None:
        """Only now are the heads there: a resumed run has just loaded them."""
        pipe = self.recognizer
        pipe.objective = WithTasks(pipe.objective, heads_shim(pipe.model).module, self.fine_types)
        super()._take_steps(batches, start)


def train(model: str, data: Path, work: Path, output: Path, overrides: Mapping[str, Any]) -> None:
    settings = _SETTINGS[model] | dict(overrides)
    nlp = from_config(_CONFIG, settings)
    lessons = Lessons(nlp, model, list(read_sources(data, work, model)))
    own = {key: value for key, value in settings.items() if key.startswith(_PLAN)}
    plan = _Stream(lessons, own)
    pipe: Any = nlp.get_pipe(_COMPONENT)
    pipe.model.get_ref("heads").attrs["sizes"]["n_fine_types"] = len(lessons.fine_types)
    with RunFolder(output, resume=True, force=False) as folder:
        if not (checkpoint := folder.begin(nlp)):
            plan.seed()
            pipe.initialize(cache(partial(plan.draw, _SAMPLE_TOKENS)), nlp=nlp)
        roles = assign_roles(nlp, _COMPONENT)
        development = Development(nlp, roles, lessons.held_out)
        run = _Run(nlp, roles, plan, development, folder, identity={})
        run.fine_types = lessons.fine_types
        run.train([], checkpoint)


def credits(model: str) -> list[Credit]:
    """In the order of the model's card, each with who labelled it."""
    texts = [credit for each in TEXTS if model in each.weights for credit in each.credits]
    corpora = [corpus.credit for corpus in CORPORA if model in corpus.weights]
    marked = [credit._replace(name=f"{credit.name}: model-labelled") for credit in texts]
    marked += [credit._replace(name=f"{credit.name}: with its own labels") for credit in corpora]
    return list(dict.fromkeys(MODELS[model] + marked))


def _forget_made_names(nlp: Language, lessons: Lessons) -> None:
    """Most of the names that it has seen were made up, and their hashes would take megabytes."""
    pipe: Any = nlp.get_pipe(_COMPONENT)
    unseen = replace(pipe.learnt, seen_names=pipe.learnt.seen_names[:0])
    pipe.learnt = unseen.with_update(lessons.entities())
    Development(nlp, assign_roles(nlp, _COMPONENT), lessons.held_out).calibrate()


def pack(model: str, data: Path, work: Path, trained: Path, output: Path) -> None:
    """Write it as it ships, with its scores."""
    nlp = spacy.load(trained)
    _forget_made_names(nlp, Lessons(nlp, model, list(read_sources(data, work, model))))
    self_contained(nlp, set_sentences=True).to_disk(output)
    nlp = spacy.load(output)  # Scoring leaves the corpora's words in it.
    nlp.meta.update(
        name="nsr",
        version=_VERSION,
        description=f"{_DESCRIPTIONS[model]} {_LABELLING}",
        license="CC BY-SA 4.0",
        sources=[credit._asdict() for credit in credits(model)],
        scores_by_corpus=scores(nlp, data / "scoring" / model),
        weak_spots=_WEAK_SPOTS[model],
    )
    srsly.write_json(output / "meta.json", nlp.meta)
