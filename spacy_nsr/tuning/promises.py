"""Thresholds that keep a promised recall or precision on new text.

Let the development set and as much new text be drawn alike. Each of their faults is then as likely
to lie in the one as in the other, so k faults here make more than x there about as likely as at
most k heads in k + x + 1 tosses of a coin. Faults in one document go together, so both counts are
first divided by the design effect: how many times more they vary between documents than if they
were independent.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Indices
from ..corpus.errors import count

CERTAINTY = 0.9
LEAST_DOCUMENTS = 20
# The risk that is reckoned with. A precision that is out of reach is promised just when the data
# is luckily easy, so for nine in ten of the promises that are made to hold, such luck must be very
# rare. Any recall is within reach, so a threshold below all the data's entities may risk more.
# benchmarks/tuning.py measures what comes of these constants.
_RISK, _RISK_OF_NO_MISS = 0.0025, 0.015
# A few documents may lack the kind in which the model is sure and wrong throughout. So errors are
# taken to come half a document at a time, and in smaller parts as more documents than this show.
_FEW_DOCUMENTS = 60
_LEAST_MISSES = 10  # Fewer cannot show how they cluster, so the next ones are counted in.


class Mentions(NamedTuple):
    """Entities with one label, gold or predicted."""

    scores: np.ndarray
    docs: Indices
    names: np.ndarray
    right: Flags

    def take(self, chosen: Indices | Flags) -> "Mentions":
        return Mentions(
            self.scores[chosen], self.docs[chosen], self.names[chosen], self.right[chosen]
        )


def recall_threshold(views: Sequence[Mentions], recall: float) -> float:
    """The highest score that this share of new entities will reach, in each tokenisation."""
    thresholds = []
    for view in views:
        gold, n = view.take(np.argsort(view.scores, kind="stable")), len(view.scores)
        effects = _design_effects(gold.docs, np.ones(n), among_all=True)
        effects = effects.take(np.maximum(np.arange(n), _LEAST_MISSES - 1), mode="clip")
        effects = np.maximum(effects, _effect_of_repeats(gold))
        _require_enough(gold.docs, recall, effects[0], _RISK_OF_NO_MISS)
        is_safe = _risk(np.arange(n), n, recall, effects) <= _RISK
        thresholds.append(float(gold.scores[is_safe].max(initial=gold.scores[0])))
    return min(thresholds)


def precision_threshold(views: Sequence[Mentions], precision: float) -> float:
    """The lowest score from which this share of new predictions is right, in each tokenisation."""
    for view in views:
        least = float(_least_effects(view.docs)[-1]) if len(view.docs) else 1
        _require_enough(view.docs, precision, max(least, _effect_of_repeats(view)), _RISK)
    cuts = np.unique(views[0].scores)
    errors, sizes, effects = np.stack([_errors_above(cuts, view) for view in views], axis=1)

    def safe_cuts(share: float) -> np.ndarray:
        return cuts[(_risk(errors, sizes, share, effects) <= _RISK).all(axis=0)]

    if len(safe := safe_cuts(precision)):
        return float(safe[0])
    shares = (percent / 100 for percent in range(math.ceil(100 * precision) - 1, 0, -1))
    best = next((share for share in shares if len(safe_cuts(share))), None)
    raise ValueError(
        "even the surest predictions are wrong too often for this much data. "
        + (f"It bears out a precision of {best:g} at most. " if best else "")
        + "Promise less, or add documents, or correct the errors that `evaluate` lists"
    )


def _errors_above(cuts: np.ndarray, found: Mentions) -> np.ndarray:
    """For each least score: the errors that remain, the predictions, and the design effect."""
    scores, docs, _, right = found.take(np.argsort(-found.scores, kind="stable"))
    effects = np.maximum(_design_effects(docs, ~right, among_all=False), _least_effects(docs))
    effects = np.maximum(effects, _effect_of_repeats(found))
    table = np.array([(~right).cumsum(), np.arange(len(docs)) + 1, effects])
    nothing = [0, 0, 1]
    return np.column_stack([nothing, table])[:, np.searchsorted(-scores, -cuts, side="right")]


def _least_effects(docs: Indices) -> np.ndarray:
    """For the first 1, 2, ... mentions."""
    n_docs = (_running_sums(np.ones(len(docs)), docs) == 1).cumsum()
    per_doc = (np.arange(len(docs)) + 1) / n_docs
    return 1 + np.minimum(_FEW_DOCUMENTS / n_docs, 1) * (per_doc - 1) / 2


def _risk(
    faults: np.ndarray, size: np.ndarray | int, share: float, effect: np.ndarray
) -> np.ndarray:
    from scipy.special import betainc  # Commands that only score or tag run without SciPy.

    allowed = np.floor((1 - share) * size + 1e-9)
    return betainc(allowed / effect + 1, faults / effect + 1, 0.5)


def _design_effects(docs: Indices, is_fault: np.ndarray, among_all: bool) -> np.ndarray:
    """Of the faults in the first 1, 2, ... mentions: among all the mentions, or among those.

    With f faults in a document's n mentions, it is the sum of (f - rate * n) ** 2 over its value
    for independent faults. Each term of that square is a running sum.
    """
    f = _running_sums(is_fault, docs)
    if among_all:
        n = np.bincount(docs)[docs]
        total, sum_nn, sum_fn = np.array(len(docs)), n.sum(), (n * is_fault).cumsum()
    else:
        n = _running_sums(np.ones(len(docs)), docs)
        total, sum_nn = np.arange(len(docs)) + 1, (2 * n - 1).cumsum()
        sum_fn = (n * is_fault + f - is_fault).cumsum()
    sum_ff, rate = ((2 * f - 1) * is_fault).cumsum(), is_fault.cumsum() / total
    spread = sum_ff - 2 * rate * sum_fn + rate**2 * sum_nn
    return spread / np.maximum(total * rate * (1 - rate), 1e-3)


def _running_sums(values: np.ndarray, docs: Indices) -> np.ndarray:
    """For each value, the sum of those of its document up to and including it."""
    order = np.argsort(docs, kind="stable")
    totals = np.bincount(docs, values)
    sums = np.empty(len(docs))
    sums[order] = values[order].cumsum() - (totals.cumsum() - totals)[docs[order]]
    return sums


def _effect_of_repeats(mentions: Mentions) -> float:
    """The design effect if a name's mentions in a document fail as one, as unseen faults may."""
    sizes = Counter(zip(mentions.docs.tolist(), mentions.names.tolist(), strict=True)).values()
    return sum(size**2 for size in sizes) / sum(sizes) if sizes else 1.0


def _require_enough(docs: Indices, share: float, effect: float, risk: float) -> None:
    """Refuse if the promise could not be made even with no fault at all."""
    n, n_docs = len(docs), len(np.unique(docs))
    allowed = math.ceil(effect * (-math.log2(risk) - 1))
    needed = math.ceil(allowed / (1 - share) - 1e-6)
    if n >= needed and n_docs >= LEAST_DOCUMENTS:
        return
    needed_docs = max(LEAST_DOCUMENTS, math.ceil(n_docs * needed / max(n, 1)))
    clusters = f", as mistakes come about {effect:.0f} at a time" if effect >= 1.5 else ""
    remedy = "Add documents, or promise less"
    if n_docs < LEAST_DOCUMENTS:
        remedy = "Add documents, or cut a column file's long ones with --split-every N"
    raise ValueError(
        f"the development data is too small. It gives {count(n, 'such entity')} in "
        f"{count(n_docs, 'document')}, and the promise needs at least {needed:,} in about "
        f"{needed_docs:,}{clusters}. {remedy}"
    )
