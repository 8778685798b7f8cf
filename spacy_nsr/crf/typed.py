"""Typed tables: the scores of an edge in 41 + K numbers, for 1 + 4 K labels. Not public.

Label 0 is the outside, and label 1 + 4 k + p is type k at place p. Two labels of one type score
`same[p, q] + bonus[k]`, and two of different types `other[p, q]`. csrc/crf/table_layout.hpp is the
kernel's side of this.
"""

from functools import lru_cache

import numpy as np

PLACES = 4
SAME, OTHER, FROM_OUTSIDE, TO_OUTSIDE = slice(0, 16), slice(16, 32), slice(32, 36), slice(36, 40)
BOTH_OUTSIDE = 40
BONUS = slice(41, None)


def table_size(n_labels: int) -> int:
    return BONUS.start + n_labels // PLACES


def expand(tables: np.ndarray) -> np.ndarray:
    """[..., 41 + K] -> the dense tables with the same scores, [..., L, L]."""
    n_types = tables.shape[-1] - BONUS.start
    dense = tables[..., _cells(n_types)]
    for kind in range(n_types):
        own = slice(1 + PLACES * kind, 1 + PLACES * (kind + 1))
        dense[..., own, own] += tables[..., BONUS.start + kind, None, None]
    return dense


@lru_cache(maxsize=2)
def _cells(n_types: int) -> np.ndarray:
    """[L, L]: where each pair of labels has its score, but for the bonus."""
    kinds, places = np.divmod(np.arange(PLACES * n_types, dtype=np.int16), PLACES)
    cells = np.full((1 + len(kinds),) * 2, BOTH_OUTSIDE, dtype=np.int8)
    cells[0, 1:], cells[1:, 0] = FROM_OUTSIDE.start + places, TO_OUTSIDE.start + places
    cells[1:, 1:] = PLACES * places[:, None] + places
    cells[1:, 1:][kinds[:, None] != kinds] += OTHER.start
    return cells
