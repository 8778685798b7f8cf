"""Thresholds that keep a promised recall or precision on new text.

Let the development set and as much new text be drawn alike. Each of their faults is then as likely
to lie in the one as in the other, so k faults here make more than x there about as likely as at
most k heads in k + x + 1 tosses of a coin. Faults in one document go together, so both counts are
first divided by the design effect: how many times more they vary between documents than if they
were independent.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from ..corpus.errors import count
from ..segments import Flags, Indices

CERTAINTY = 0.9
# The risk that is reckoned with. The rest is set aside for clusters that the data does not show,
# and for trying many thresholds: benchmarks/tuning.py measures what comes of it.
_RISK = 0.015
LEAST_DOCUMENTS = 20
# The faults past a threshold are too few to show how they cluster, so the next ones are counted in.
_LEAST_FAULTS = 20


class Mentions(NamedTuple):
    """Entities with one label, gold or predicted."""

    scores: np.ndarray
    docs: Indices
    names: np.ndarray

    def take(self, chosen: Indices | Flags) -> "Mentions":
        return Mentions(*(column[chosen] for column in self))


def recall_threshold(gold: Mentions, recall: float) -> float:
    """The highest score that this share of new entities will reach."""
    gold, n = gold.take(np.argsort(gold.scores, kind="stable")), len(gold.scores)
    is_low = np.arange(n) < min(_faults_to_study(n, recall), n // 2)
    effect = max(_effect_of_repeats(gold), _design_effect(is_low, gold.docs))
    _require_enough(gold.docs, recall, effect)
    misses = np.flatnonzero(_holds(np.arange(n), n, recall, effect))[-1]
    return float(gold.scores[misses])


def precision_threshold(found: Mentions, right: Flags, precision: float) -> float:
    """The lowest score from which on this share of new predictions will be right."""
    order, n = np.argsort(-found.scores, kind="stable"), len(right)
    (scores, docs, _), wrong = found.take(order), ~right[order]
    errors, sizes = wrong.cumsum(), np.arange(1, n + 1)
    surest = errors <= _faults_to_study(n, precision)
    effect = max(_effect_of_repeats(found), _design_effect(wrong[surest], docs[surest]))
    _require_enough(docs, precision, effect)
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
    return betainc(faults / effect + 1, allowed / effect + 1, 0.5) >= 1 - _RISK


def _faults_to_study(size: int, share: float) -> int:
    return max(_LEAST_FAULTS, round(2 * (1 - share) * size))


def _design_effect(faults: Flags, docs: Indices) -> float:
    if faults.all() or not faults.any():
        return 1.0
    return float(
        (np.bincount(docs, faults - faults.mean()) ** 2).sum() / len(faults) / faults.var()
    )


def _effect_of_repeats(mentions: Mentions) -> float:
    """The design effect if a name's mentions in a document fail as one, as unseen faults may."""
    sizes = Counter(zip(mentions.docs.tolist(), mentions.names.tolist(), strict=True)).values()
    return sum(size**2 for size in sizes) / sum(sizes) if sizes else 1.0


def _require_enough(docs: Indices, share: float, effect: float) -> None:
    """Refuse if the promise could not be made even with no fault at all."""
    n, n_docs = len(docs), len(np.unique(docs))
    allowed = math.ceil(effect * (-math.log2(_RISK) - 1))
    needed = math.ceil(allowed / (1 - share) - 1e-6)
    if n >= needed and n_docs >= LEAST_DOCUMENTS:
        return
    needed_docs = max(LEAST_DOCUMENTS, math.ceil(n_docs * needed / max(n, 1)))
    clusters = f", as mistakes come about {effect:.0f} at a time" if effect >= 1.5 else ""
    remedy = "Add documents, or promise less"
    if n >= needed:
        remedy = "Add documents, or cut a column file's with --split-every N"
    raise ValueError(
        f"the development data is too small. It gives {count(n, 'such entity')} in "
        f"{count(n_docs, 'document')}, and the promise needs at least {needed:,} in about "
        f"{needed_docs:,}{clusters}. {remedy}"
    )
