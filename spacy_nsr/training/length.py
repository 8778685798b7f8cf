"""How long to train on so much data, for runs from trained weights or from a teacher's labels."""

import math
from collections.abc import Mapping
from typing import Any

_STEPS, _FREQUENCY = "training.max_steps", "training.eval_frequency"
_SCHEDULE = "training.optimizer.learn_rate"
# Steps grow with the root of the tokens. From trained weights, 30 news articles get 500. From
# nothing it takes twice as many: 5,900 for CoNLL-2003, and 26,000 for four million tokens.
_STEPS_PER_ROOT, _FEWEST_STEPS, _ROUNDING = 6.5, 200, 50
# A small development set gets few evaluations, or it would choose early weights by luck.
_EVALUATIONS, _FEW_EVALUATIONS, _FREQUENCY_RANGE = 10, 2, (25, 1000)
_LONGEST_WARMUP = 100


def length_for(
    n_tokens: int, has_weights: bool, has_small_dev: bool, chosen: Mapping[str, Any]
) -> dict[str, int]:
    """Settings by their dotted names, which agree with the `chosen` ones and leave those out."""
    steps = max(_STEPS_PER_ROOT * math.sqrt(n_tokens), _FEWEST_STEPS) * (1 if has_weights else 2)
    steps = round(steps / _ROUNDING) * _ROUNDING
    steps = chosen.get(_STEPS, chosen.get(f"{_SCHEDULE}.total_steps", steps))
    if not steps or chosen.get("training.max_epochs", 0) > 0:
        return {}
    lowest, highest = _FREQUENCY_RANGE
    frequency = steps // (_FEW_EVALUATIONS if has_small_dev else _EVALUATIONS)
    frequency = chosen.get(_FREQUENCY, min(max(frequency, lowest), highest))
    settings = {
        _STEPS: steps,
        _FREQUENCY: frequency,
        "training.patience": max(steps // 2, 4 * frequency),
        f"{_SCHEDULE}.total_steps": steps,
        f"{_SCHEDULE}.warmup_steps": min(steps // 10, _LONGEST_WARMUP),
    }
    return {key: value for key, value in settings.items() if key not in chosen}
