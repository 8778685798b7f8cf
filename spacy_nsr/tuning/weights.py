"""Learning how much a hint should count."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..evaluation import Counts
from ..pipeline.hints import Hint
from ..pipeline.learnt import Tuning
from .dev_set import DevSet, Verdicts

# Scores have no fixed scale, so the search doubles, and then looks between the steps.
_WEIGHTS = (2, 4, 8, 16, 32, 64, 128)
_LEAST_STANDARD_ERRORS = 1.28  # of the gain: a useless hint passes one time in ten


def weigh_hint(
    dev: DevSet, base: Sequence[Hint], forms: Sequence[Hint], before: Verdicts
) -> tuple[Hint, Verdicts]:
    """The form and weight of one more hint that give the best F1: 0 if none clearly helps."""
    trials = [_best_weight(dev, base, hint, before) for hint in forms]
    hint, after = max(trials, key=lambda trial: f1(dev, trial[1]))
    if _gain(dev, before, after) < _LEAST_STANDARD_ERRORS:
        return replace(forms[-1], weight=0), before
    return hint, after


def _best_weight(
    dev: DevSet, base: Sequence[Hint], hint: Hint, before: Verdicts
) -> tuple[Hint, Verdicts]:
    trials = {0.0: before}

    def best_with(weight: float) -> float:
        tuning = Tuning([*base, replace(hint, weight=weight)])
        trials[weight] = dev.judge(dev.search(tuning, f"Trying a weight of {weight:g}"))
        return max(sorted(trials), key=lambda tried: f1(dev, trials[tried]))

    best = 0.0
    for weight in _WEIGHTS if dev.count_matches(hint) else ():
        best = best_with(weight)
        if _gain(dev, trials[best], trials[weight]) < -_LEAST_STANDARD_ERRORS:
            break
    for between in (0.75 * best, 1.5 * best) if best else ():
        best = best_with(between)
    return replace(hint, weight=best), trials[best]


def f1(dev: DevSet, verdicts: Verdicts) -> float:
    return Counts(int(verdicts.right.sum()), len(verdicts.right), dev.n_entities).f1


def _gain(dev: DevSet, before: Verdicts, after: Verdicts) -> float:
    """The gain in F1, in standard errors. All the mentions of one name count as one witness."""
    # F1 rises just if 2 * (more right) - F1 * (more predicted) is positive.
    price, gains = f1(dev, before), defaultdict[str, float](float)
    for sign, verdicts in (-1, before), (1, after):
        for name, right in zip(verdicts.names, verdicts.right.tolist(), strict=True):
            gains[name] += sign * (2 * right - price)
    values = np.round(list(gains.values()), 6)
    return float(values.sum() / (np.linalg.norm(values) or 1))
