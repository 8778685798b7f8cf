"""Thresholds that keep a promised recall or precision on new text.

Let the development set and as much new text be drawn alike. Each of their faults is then as likely
to lie in the one as in the other, so k faults here make more than x there about as likely as at
most k heads in k + x + 1 tosses of a coin. Faults in one document go together, so both counts are
first divided by the design effect: how many times more they vary between documents than if they
were independent (Kish, Survey Sampling, 1965).
"""

import math

import numpy as np
from scipy.special import betainc

from ...corpus.errors import count
from ...segments import Flags, Indices

CERTAINTY = 0.95
LEAST_DOCUMENTS = 20
# The faults past a threshold are too few to show how they cluster, so the next ones are counted in.
_LEAST_FAULTS = 20
# Where there are hardly any, a few are supposed, in pairs.
_SUPPOSED_FAULTS, _SUPPOSED_EFFECT = 3, 2.0


def recall_threshold(scores: np.ndarray, docs: Indices, recall: float) -> float:
    """The highest score that this share of new entities will reach. `docs` are their documents."""
    order, n = np.argsort(scores, kind="stable"), len(scores)
    n_lowest = min(_faults_to_study(n, recall), n // 2)
    effect = _design_effect(np.arange(n) < n_lowest, docs[order])
    _require_enough(docs, recall, effect, "has")
    misses = np.flatnonzero(_holds(np.arange(n), n, recall, effect))[-1]
    return float(scores[order[misses]])


def precision_threshold(scores: np.ndarray, right: Flags, docs: Indices, precision: float) -> float:
    """The lowest score from which on this share of new predictions will be right."""
    order, n = np.argsort(-scores, kind="stable"), len(scores)
    scores, wrong, docs = scores[order], ~right[order], docs[order]
    errors, sizes = wrong.cumsum(), np.arange(1, n + 1)
    surest = errors <= _faults_to_study(n, precision)
    effect = _design_effect(wrong[surest], docs[surest])
    _require_enough(docs, precision, effect, "gets")
    can_cut = np.append(scores[1:] < scores[:-1], True)
    if len(cuts := np.flatnonzero(can_cut & _holds(errors, sizes, precision, effect))):
        return float(scores[cuts[-1]])
    shares = (percent / 100 for percent in range(99, 0, -1))
    best = next((s for s in shares if (can_cut & _holds(errors, sizes, s, effect)).any()), None)
    raise ValueError(
        "even the surest predictions are wrong too often for this much data. "
        + (f"It bears out a precision of {best:g} at most. " if best else "")
        + "Promise less, or add documents, or correct the errors that `evaluate` lists"
    )


def _holds(faults: Indices, size: Indices | int, share: float, effect: float) -> Flags:
    allowed = np.floor((1 - share) * size + 1e-9)
    return betainc(faults / effect + 1, allowed / effect + 1, 0.5) >= CERTAINTY


def _faults_to_study(size: int, share: float) -> int:
    return max(_LEAST_FAULTS, round(2 * (1 - share) * size))


def _design_effect(faults: Flags, docs: Indices) -> float:
    rate = faults.mean() if len(faults) else 0.0
    observed = (np.bincount(docs, faults - rate) ** 2).sum()
    independent = len(faults) * rate * (1 - rate)
    supposed = _SUPPOSED_FAULTS * _SUPPOSED_EFFECT
    return max(1.0, float((observed + supposed) / (independent + _SUPPOSED_FAULTS)))


def _require_enough(docs: Indices, share: float, effect: float, verb: str) -> None:
    """Refuse if the promise could not be made even with no fault at all."""
    n, n_docs = len(docs), len(np.unique(docs))
    allowed = math.ceil(effect * (-math.log2(1 - CERTAINTY) - 1))
    needed = math.ceil(allowed / (1 - share) - 1e-6)
    if n >= needed and n_docs >= LEAST_DOCUMENTS:
        return
    needed_docs = max(LEAST_DOCUMENTS, math.ceil(n_docs * needed / max(n, 1)))
    remedy = "Add documents, or promise less"
    if n >= needed:
        remedy = "Add documents, or cut a column file's with --split-every N"
    raise ValueError(
        f"the development data is too small. It {verb} {count(n, 'such entity')} in "
        f"{count(n_docs, 'document')}, and the promise needs at least {needed:,} in about "
        f"{needed_docs:,}. {remedy}"
    )
