"""All that training and `tune` find out, beside the weights, and what outdates each part of it."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.tokens import Span

from ..arrays import Flags
from .cover import Cover
from .hints import Hint
from .tags import TagScheme


@dataclass(frozen=True)
class Tuning:
    hints: Sequence[Hint] = ()
    least_confidences: Mapping[str, float] = field(default_factory=dict)  # by label
    covers: Sequence[Cover] = ()

    def __bool__(self) -> bool:
        return bool(self.hints or self.least_confidences or self.covers)


@dataclass(frozen=True, eq=False)
class Learnt:
    """It never changes: each `with_` method gives the record that holds after one kind of change.

    A calibration is fitted to the scores of certain weights and labels, and a tuning to that
    calibration. So new labels and any change of the weights drop both.
    """

    labels: tuple[str, ...] = ()
    is_trained: bool = False
    vectors: str | None = None  # the fingerprint of the static vectors, if the weights need any
    # Sorted hashes of the names that training has shown, each with its label. A model is surer of
    # other names than it has reason to be.
    seen_names: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.uint32))
    calibration: Sequence[float] | None = None  # a logistic model's weights, then its bias
    tuning: Tuning = field(default_factory=Tuning)
    # What was saved in an earlier format goes on as it was trained:
    loopy_confidence: bool = False  # The calibration is of loopy belief propagation.
    guessed_starts_bind: bool = False  # No entity crosses a guessed sentence start.

    def with_labels(self, labels: Iterable[str]) -> "Learnt":
        """Even labels that are only added take a share of every probability."""
        return replace(self.with_calibration(None), labels=tuple(labels))

    def with_new_weights(self, vectors: str | None) -> "Learnt":
        return Learnt(self.with_calibration(None).labels, vectors=vectors)

    def with_changed_weights(self) -> "Learnt":
        """After an optimizer's step, or when other weights were loaded over these."""
        return self.with_calibration(None)

    def with_update(self, entities: Iterable[Span]) -> "Learnt":
        keys = self._keys((entity.label_, entity.text) for entity in entities)
        new, seen = np.unique(keys[~self._are_seen(keys)]), self.seen_names
        return replace(
            self.with_calibration(None),
            is_trained=True,
            seen_names=np.insert(seen, seen.searchsorted(new), new) if len(new) else seen,
            guessed_starts_bind=False,
        )

    def with_calibration(self, calibration: Sequence[float] | None) -> "Learnt":
        if self.tuning:
            warnings.warn(
                "The recogniser has changed, so the name lists, least confidences and cover that "
                "it was tuned to no longer fit and are dropped. Tune it again.",
                stacklevel=1,
            )
        return replace(self, calibration=calibration, tuning=Tuning(), loopy_confidence=False)

    def with_tuning(self, tuning: Tuning) -> "Learnt":
        """Tuning weighs spans as today's calibrations do, so it must come with one."""
        return replace(self, tuning=tuning, loopy_confidence=False)

    @cached_property
    def scheme(self) -> TagScheme:
        return TagScheme(self.labels)

    def has_seen(self, names: Iterable[tuple[str, str]]) -> Flags:
        """For each pair of a label and a text, whether training has shown it."""
        return self._are_seen(self._keys(names))

    def confidences(self, evidence: np.ndarray) -> np.ndarray:
        """From `Found.evidence`. With no calibration, they are the model's own probabilities."""
        if self.calibration is None:
            log_odds = evidence[:, 0]
        else:
            log_odds = (evidence * self.calibration[:-1]).sum(axis=1) + self.calibration[-1]
        return np.exp(-np.logaddexp(0, -log_odds))

    def _keys(self, names: Iterable[tuple[str, str]]) -> np.ndarray:
        # Without whitespace, so that the tokenisation does not matter.
        keys = [hash_string(f"{label} {''.join(text.lower().split())}") for label, text in names]
        return np.array(keys, dtype=np.uint64).astype(self.seen_names.dtype)  # Format 1 kept all.

    def _are_seen(self, keys: np.ndarray) -> Flags:
        return self.seen_names.searchsorted(keys, "right") > self.seen_names.searchsorted(keys)
