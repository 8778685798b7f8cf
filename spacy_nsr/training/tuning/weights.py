"""Learning how much a hint should count."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ...pipeline.hints import Hint
from .dev_set import DevSet, Verdicts

# Scores have no fixed scale, so the search doubles, and then looks between the steps.
_WEIGHTS = (1, 2, 4, 8, 16, 32, 64, 128)
_LEAST_STANDARD_ERRORS = 1.28  # of the gain: a useless hint passes one time in ten


def add_hint(dev: DevSet, hint: Hint, before: Verdicts) -> tuple[float, Verdicts]:
    """Tune the recogniser to the hint, at the weight with the best F1; 0 if none clearly helps."""
    base, trials = dev.pipe.tuning, {0.0: before}

    def use(weight: float) -> None:
        hints = [*base.hints, replace(hint, weight=weight)]
        dev.pipe.tuning = replace(base, hints=hints) if weight else base

    def attempt(weight: float) -> float:
        use(weight)
        trials[weight] = dev.judge(dev.search(f"Trying a weight of {weight:g}"))
        return max(sorted(trials), key=lambda tried: f1(dev, trials[tried]))

    best = 0.0
    for weight in _WEIGHTS:
        best = attempt(weight)
        if (
            weight >= 4 * best
            and _gain(dev, trials[best], trials[weight]) < -_LEAST_STANDARD_ERRORS
        ):
            break
    for weight in (0.75 * best, 1.5 * best) if best else ():
        best = attempt(weight)
    if _gain(dev, before, trials[best]) < _LEAST_STANDARD_ERRORS:
        best = 0.0
    use(best)
    return best, trials[best]


def f1(dev: DevSet, verdicts: Verdicts) -> float:
    return 2 * int(verdicts.right.sum()) / (len(verdicts.right) + dev.n_entities)


def _gain(dev: DevSet, before: Verdicts, after: Verdicts) -> float:
    """The gain in F1, in standard errors. All the mentions of one name count as one witness."""
    # F1 rises just if 2 * (more right) - F1 * (more predicted) is positive.
    price, gains = f1(dev, before), defaultdict[str, float](float)
    for sign, verdicts in (-1, before), (1, after):
        for name, right in zip(verdicts.names, verdicts.right.tolist(), strict=True):
            gains[name] += sign * (2 * right - price)
    values = np.round(list(gains.values()), 6)
    return float(values.sum() / (np.linalg.norm(values) or 1))
