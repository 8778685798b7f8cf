"""The development data: scoring the pipeline as `evaluate` would, and how far to trust that."""

import logging
import time
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.errors import count
from ..evaluation import Scores, f1_interval, score
from ..evaluation.labels import labels_of
from ..evaluation.predictions import MAX_BATCH_DOCS, recognizer_labels
from ..pipeline.component import UncalibratedWarning
from ..progress import say
from .calibration import calibrate
from .data import entity_labels
from .roles import Roles

logger = logging.getLogger(__name__)

# 200 entities leave an F1 of 85 uncertain by 4 points. A few documents must hold more, since the
# mentions in one document are right or wrong together.
_FEW_ENTITIES, _FEW_DOCUMENTS, _MANY_ENTITIES = 200, 10, 1000
_MOST_LOST_ON_STRINGS = 0.4  # of F1. Guessed sentences and other tokens cost a few points at most.
_NOT_GOLD = (
    "No person labelled all of the development data, so the scores are agreement with a list or a "
    "model, and the confidence is the chance of that. To measure the model, label some documents "
    "in full and give them as --dev."
)


def is_small(examples: list[Example], unscored: Collection[str]) -> bool:
    n_entities = sum(n for label, n in entity_labels(examples).items() if label not in unscored)
    return n_entities < (_MANY_ENTITIES if len(examples) < _FEW_DOCUMENTS else _FEW_ENTITIES)


def _size(scores: Scores) -> str:
    n_documents = len(scores.per_document)
    return f"{count(scores.overall.gold, 'entity')} in {count(n_documents, 'document')}"


def describe_score(scores: Scores, where: str, is_gold: bool) -> str:
    f1, size = 100 * scores.overall.f1, _size(scores)
    if scores.is_partial or not is_gold:
        return f"agreement {f1:.2f} {where} ({size})."
    low, high = (100 * bound for bound in f1_interval(scores.per_document))
    return f"F1 {f1:.2f} {where} (95% interval {low:.1f} to {high:.1f}, from {size})."


class Development:
    """The `unscored` labels are model-labelled among gold ones, and would flatter the model."""

    judges = True  # which weights are the best

    def __init__(
        self,
        nlp: Language,
        roles: Roles,
        examples: list[Example],
        unscored: Collection[str] = (),
        is_gold: bool = True,
    ) -> None:
        self.nlp, self.roles, self.examples, self.is_gold = nlp, roles, examples, is_gold
        self._unscored = unscored if is_gold else ()
        self.gold = [example.reference for example in examples]
        self.is_small = is_small(examples, self._unscored)
        self._own = self.score(Example(doc, doc) for doc in self.gold)
        self.is_partial = self._own.is_partial
        self.measure = "F1" if is_gold and not self.is_partial else "Agreement"

    def warn_if_small(self) -> None:
        if self.is_small:
            logger.warning(
                f"The development data is too small to trust: {_size(self._own)}. Its score and "
                f"the calibration will be rough. Give {_FEW_ENTITIES} entities or more, in at "
                f"least {_FEW_DOCUMENTS} documents, as --dev."
            )

    def score(self, examples: Iterable[Example]) -> Scores:
        own = recognizer_labels(self.nlp)
        only = (own | labels_of(self.gold)).difference(self._unscored) if self._unscored else None
        return score(examples, own, only)

    def scores(self, wanted: Collection[str]) -> dict[str, Any]:
        """Under spaCy's keys. The components' own scorers give those `wanted` that are not ours."""
        began = time.perf_counter()
        examples = self.predict()
        scores = {"speed": sum(map(len, examples)) / (time.perf_counter() - began)}
        scores |= self.score(examples).to_spacy()
        for name in self.roles.live if set(wanted) - set(scores) else ():
            if hasattr(pipe := self.nlp.get_pipe(name), "score"):
                scores = pipe.score(examples) | scores
        return {key: value for key, value in scores.items() if value is not None}

    def named(self, scores: dict[str, Any]) -> dict[str, Any]:
        """With no gold there is no F1, and a model's card must not show one."""
        if self.is_gold:
            return scores
        others = {key: value for key, value in scores.items() if not key.startswith("ents_")}
        return others | {"ents_agreement": scores.get("ents_f")}

    def calibrate(self) -> None:
        calibrate(self.nlp, self.examples, self.roles.recognizer)

    def predict(self) -> list[Example]:
        inputs = (example.predicted.copy() for example in self.examples)
        return self._through(self.roles.live, inputs, self.gold)

    def predict_on_strings(self, gold: list[Doc]) -> list[Example]:
        texts = (self.nlp.tokenizer(doc.text) for doc in gold)  # with no limit on their length
        return self._through([*self.roles.before, *self.roles.live], texts, gold)

    def _through(self, names: list[str], inputs: Iterable[Doc], gold: list[Doc]) -> list[Example]:
        with self.nlp.select_pipes(enable=[*names, *self.roles.after]), uncalibrated():
            docs = self.nlp.pipe(inputs, batch_size=min(self.nlp.batch_size, MAX_BATCH_DOCS))
            return list(map(Example, docs, gold))

    def check_plain_strings(self, scores: Scores) -> float:
        """Refuse weights that cannot tag plain strings. Gives their score there."""
        f1, plain = scores.overall.f1, self.score(self.predict_on_strings(self.gold)).overall.f1
        if f1 - plain > _MOST_LOST_ON_STRINGS:
            raise ValueError(
                f"The model scores {100 * f1:.2f} on the data's own tokens, but {100 * plain:.2f} "
                "on plain strings, which the pipeline's tokenizer cuts otherwise. Give the data's "
                "language as --lang, or train on that tokenizer's tokens with "
                "--corpora.train.augmenter.level 1."
            )
        return plain

    def conclude(self) -> None:
        """Tell what the weights score."""
        scores = self.score(self.predict())
        text = describe_score(scores, "on dev", self.is_gold)
        if (plain := self.check_plain_strings(scores)) != scores.overall.f1:
            text += f" On plain strings it is {100 * plain:.2f}."
        if self._unscored:
            text += " That is of your own labels, as `evaluate --labels` scores them."
        say(f"Kept the best weights: {text}")
        if caveat := scores.caveat if self.is_gold else _NOT_GOLD:
            logger.warning(caveat)
        warn_if_useless(scores.overall.f1)


def warn_if_useless(f1: float) -> None:
    if not f1:
        logger.warning(
            "The model finds none of the development entities. Train it for longer, or on more "
            "data."
        )


@contextmanager
def uncalibrated() -> Iterator[None]:
    """Say nothing of calibration: the kept weights will have it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UncalibratedWarning)
        yield
