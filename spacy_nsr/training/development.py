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
from .data import entity_labels
from .roles import Roles

logger = logging.getLogger(__name__)

# 200 entities leave an F1 of 85 uncertain by 4 points. A few documents must hold more, since the
# mentions in one document are right or wrong together.
_FEW_ENTITIES, _FEW_DOCUMENTS, _MANY_ENTITIES = 200, 10, 1000
_MOST_LOST_ON_STRINGS = 0.4  # of F1. Guessed sentences and other tokens cost a few points at most.


def is_small(examples: list[Example], kept: Collection[str]) -> bool:
    n_entities = sum(n for label, n in entity_labels(examples).items() if label not in kept)
    return n_entities < (_MANY_ENTITIES if len(examples) < _FEW_DOCUMENTS else _FEW_ENTITIES)


class Development:
    """The `kept` labels are model-labelled, and are not scored: they would flatter the start."""

    def __init__(
        self, nlp: Language, roles: Roles, examples: list[Example], kept: Collection[str]
    ) -> None:
        self.nlp, self.roles, self.examples, self.kept = nlp, roles, examples, kept
        self.gold = [example.reference for example in examples]
        self.is_small = is_small(examples, kept)
        own = self.score(Example(doc, doc) for doc in self.gold)
        self.is_partial, self.measure = own.is_partial, "Agreement" if own.is_partial else "F1"
        self._size = f"{count(own.overall.gold, 'entity')} in {count(len(examples), 'document')}"
        if self.is_small:
            logger.warning(
                f"The development data is too small to trust: {self._size}. Its score and the "
                f"calibration will be rough. Give {_FEW_ENTITIES} entities or more, in at least "
                f"{_FEW_DOCUMENTS} documents, as --dev."
            )

    def score(self, examples: Iterable[Example]) -> Scores:
        own = recognizer_labels(self.nlp)
        only = (own | labels_of(self.gold)).difference(self.kept) if self.kept else None
        return score(examples, own, only)

    def scores(self, wanted: Collection[str]) -> dict[str, Any]:
        """Under spaCy's keys. The components' own scorers give those `wanted` that are not ours."""
        began = time.perf_counter()
        examples = self._predict()
        scores = {"speed": sum(map(len, examples)) / (time.perf_counter() - began)}
        scores |= self.score(examples).to_spacy()
        for name in self.roles.live if set(wanted) - set(scores) else ():
            if hasattr(pipe := self.nlp.get_pipe(name), "score"):
                scores = pipe.score(examples) | scores
        return {key: value for key, value in scores.items() if value is not None}

    def predict_on_strings(self, gold: list[Doc]) -> list[Example]:
        texts = (self.nlp.tokenizer(doc.text) for doc in gold)  # with no limit on their length
        return self._through([*self.roles.before, *self.roles.live], texts, gold)

    def _predict(self) -> list[Example]:
        inputs = (example.predicted.copy() for example in self.examples)
        return self._through(self.roles.live, inputs, self.gold)

    def _through(self, names: list[str], inputs: Iterable[Doc], gold: list[Doc]) -> list[Example]:
        with self.nlp.select_pipes(enable=[*names, *self.roles.after]), uncalibrated():
            docs = self.nlp.pipe(inputs, batch_size=min(self.nlp.batch_size, MAX_BATCH_DOCS))
            return list(map(Example, docs, gold))

    def conclude(self) -> None:
        """Tell what the weights score, and refuse them if they cannot tag plain strings."""
        examples = self._predict()
        scores, on_strings = self.score(examples), self.score(self.predict_on_strings(self.gold))
        f1, plain = 100 * scores.overall.f1, 100 * on_strings.overall.f1
        if f1 - plain > 100 * _MOST_LOST_ON_STRINGS:
            raise ValueError(
                f"The model scores {f1:.2f} on the data's own tokens, but {plain:.2f} on plain "
                "strings, which the pipeline's tokenizer cuts otherwise. Give the data's language "
                "as --lang, or train on that tokenizer's tokens with "
                "--corpora.train.augmenter.level 1."
            )
        if scores.caveat:
            text = f"agreement {f1:.2f} on dev ({self._size})."
        else:
            low, high = (100 * bound for bound in f1_interval(scores.per_document))
            text = f"F1 {f1:.2f} on dev (95% interval {low:.1f} to {high:.1f}, from {self._size})."
        if plain != f1:
            text += f" On plain strings it is {plain:.2f}."
        if self.kept:
            text += " That is of your own labels, as `evaluate --labels` scores them."
        if self.kept and (on_kept := score(examples, only=self.kept).overall).gold:
            text += f" On the kept labels it agrees with the old model at {100 * on_kept.f1:.1f}."
        say(f"Kept the best weights: {text}")
        if scores.caveat:
            logger.warning(scores.caveat)
        if not scores.overall.correct:
            logger.warning(
                "The model finds none of the development entities. Train it for longer, or on "
                "more data."
            )


@contextmanager
def uncalibrated() -> Iterator[None]:
    """Say nothing of calibration: the kept weights will have it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UncalibratedWarning)
        yield
