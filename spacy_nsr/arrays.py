"""What several packages do with flat arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spacy.strings import StringStore

from .native import extension

Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]
IOB_UNKNOWN, IOB_INSIDE, IOB_OUTSIDE, IOB_BEGIN = range(4)  # the values of `Token.ent_iob`


def map_strings(function: Callable[[str], Any], keys: np.ndarray, strings: StringStore) -> NDArray:
    """Apply a function to the strings with these hashes, once to each distinct one."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    return np.array([function(strings[key]) for key in distinct.tolist()])[inverse]


def cut(costs: Indices | list[int], budget: int, *choices: Flags) -> list[tuple[int, int]]:
    """Divide items into consecutive ranges of about equal cost, each within `budget`.

    A range starts at an item flagged in the first of `choices` that has one in reach, or failing
    those, anywhere. An item that is over the budget by itself gets a range of its own.
    """
    return extension().cut(np.asarray(costs, dtype=np.int64), budget, choices)
