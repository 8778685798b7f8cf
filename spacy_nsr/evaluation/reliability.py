"""How well confidences tell right entities from wrong ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

N_BINS = 10


@dataclass(frozen=True)
class Bin:
    """The entities with `low <= confidence < high`; the last bin includes 1."""

    low: float
    high: float
    count: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Reliability:
    """`bins` leaves out empty ones. `auroc` is None unless some are right and some wrong."""

    count: int
    calibration_error: float
    auroc: float | None
    bins: list[Bin]


def reliability(confidences: Sequence[float], correct: Sequence[bool]) -> Reliability:
    """Measure one or more confidences against whether their entities were right."""
    scores = np.asarray(confidences, dtype=float)
    right = np.asarray(correct, dtype=bool)
    indices = np.minimum((scores * N_BINS).astype(int), N_BINS - 1)
    bins = []
    for index in np.unique(indices).tolist():
        members = indices == index
        bins.append(
            Bin(
                low=index / N_BINS,
                high=(index + 1) / N_BINS,
                count=int(members.sum()),
                confidence=float(scores[members].mean()),
                accuracy=float(right[members].mean()),
            )
        )
    error = sum(b.count * abs(b.accuracy - b.confidence) for b in bins) / len(scores)
    return Reliability(len(scores), error, _auroc(scores, right), bins)


def _auroc(scores: np.ndarray, right: np.ndarray) -> float | None:
    """P(a right entity outscores a wrong one), ties counting half."""
    if right.all() or not right.any():
        return None
    wrong = np.sort(scores[~right])
    beaten = wrong.searchsorted(scores[right], "left") + wrong.searchsorted(scores[right], "right")
    return float(beaten.mean() / (2 * len(wrong)))
