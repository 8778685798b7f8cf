"""The development data: scoring the pipeline on it, and how far that score can be trusted."""

import logging
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, on first use
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.errors import count
from ..pipeline.confidence import UncalibratedWarning
from ..pipeline.gold import make_judge
from .roles import Roles

logger = logging.getLogger(__name__)

# 200 entities leave an F1 of 85 uncertain by 4 points. A few documents must hold more, since the
# mentions in one document are right or wrong together.
_FEW_ENTITIES, _FEW_DOCUMENTS, _MANY_ENTITIES = 200, 10, 1000
_RESAMPLES = 1000


@dataclass(frozen=True)
class Development:
    nlp: Language
    roles: Roles
    examples: list[Example]
    kept: Collection[str] = ()  # Model-labelled types, which would flatter the starting weights.

    def predict(self) -> list[Example]:
        with running(self.nlp, self.roles.live):
            docs = self.nlp.pipe(example.predicted.copy() for example in self.examples)
            return [Example(doc, eg.reference) for doc, eg in zip(docs, self.examples, strict=True)]

    def scores(self) -> dict[str, Any]:
        """As `nlp.evaluate` gives them, less those that are None."""
        began = time.perf_counter()
        examples = self.predict()
        scores = {"speed": sum(map(len, examples)) / (time.perf_counter() - began)}
        if self.kept:
            examples = [Example(self._unkept(eg.x), self._unkept(eg.y.copy())) for eg in examples]
        for name in self.roles.live:
            if hasattr(pipe := self.nlp.get_pipe(name), "score"):
                scores |= pipe.score(examples)
        return {key: value for key, value in scores.items() if value is not None}

    def _unkept(self, doc: Doc) -> Doc:
        outside = [ent for ent in doc.ents if ent.label_ in self.kept]
        doc.set_ents([], outside=outside, default="unmodified")
        return doc

    @property
    def n_entities(self) -> int:
        return sum(ent.label_ not in self.kept for eg in self.examples for ent in eg.reference.ents)

    @property
    def is_small(self) -> bool:
        has_few_documents = len(self.examples) < _FEW_DOCUMENTS
        return self.n_entities < (_MANY_ENTITIES if has_few_documents else _FEW_ENTITIES)

    def warn_if_small(self) -> None:
        if self.is_small:
            logger.warning(
                f"The development data is too small to trust: {count(self.n_entities, 'entity')} "
                f"in {count(len(self.examples), 'document')}. Its score and the calibration will "
                f"be rough. Give {_FEW_ENTITIES} entities or more, in at least {_FEW_DOCUMENTS} "
                "documents, as --dev."
            )

    def verdict(self, f1: float) -> str:
        """What to tell of the pipeline's weights, which scored `f1`."""
        examples = self.predict()
        low, high = f1_interval(tally(examples, lambda label: label not in self.kept))
        text = (
            f"F1 {100 * f1:.2f} on dev (95% interval {100 * low:.1f} to {100 * high:.1f}, from "
            f"{count(self.n_entities, 'entity')} in {count(len(examples), 'document')})."
        )
        if (on_kept := tally(examples, self.kept.__contains__)).any():
            agreement = 100 * f1_of(*on_kept.T)
            text += f" On the kept labels it agrees with the old model at F1 {agreement:.1f}."
        return text


@contextmanager
def running(nlp: Language, names: list[str]) -> Iterator[None]:
    """Only these components, with no word of calibration: the kept weights will have it."""
    with nlp.select_pipes(enable=names), warnings.catch_warnings():
        warnings.simplefilter("ignore", UncalibratedWarning)
        yield


def tally(examples: Iterable[Example], counts: Callable[[str], bool]) -> np.ndarray:
    """[documents, 2]: the right entities, and the wrong or missed ones, of labels that count."""
    rows = []
    for example in examples:
        judge = make_judge(example)
        found = [judge(e.start, e.end, e.label_) for e in example.x.ents if counts(e.label_)]
        n_gold, n_right = sum(counts(e.label_) for e in example.y.ents), found.count(True)
        rows.append((n_right, found.count(False) + n_gold - n_right))
    return np.array(rows)


def f1_of(right: np.ndarray, errors: np.ndarray, axis: int = -1) -> np.ndarray:
    return 2 * right.sum(axis) / np.maximum(2 * right.sum(axis) + errors.sum(axis), 1)


def f1_interval(tallies: np.ndarray) -> tuple[float, float]:
    """A 95% interval that covers both a bootstrap over documents and Wilson's over entities.

    The first alone is far too narrow for a few documents, and has no width for a perfect score.
    """
    right, errors = tallies.T
    test = scipy.stats.binomtest(int(right.sum()), max(int(tallies.sum()), 1))
    bounds = [2 * share / (1 + share) for share in test.proportion_ci(method="wilson")]
    if len(tallies) > 1:
        bounds += scipy.stats.bootstrap(
            (right, errors),
            f1_of,
            paired=True,
            method="percentile",
            n_resamples=_RESAMPLES,
            batch=100,
            rng=np.random.default_rng(0),
        ).confidence_interval
    return float(min(bounds)), float(max(bounds))
