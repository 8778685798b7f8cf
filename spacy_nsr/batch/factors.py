"""What the model makes of a Batch: the scores of its factor graphs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Indices
from .batch import Batch


class EdgeGroup(NamedTuple):
    ends: Indices  # [E, 2]
    tables: np.ndarray  # dense, [E, L, L], or typed, [E, 41 + K]

    @property
    def is_typed(self) -> bool:
        return self.tables.ndim == 2


@dataclass(frozen=True)
class Factors:
    """Scores, or their gradients. Always on the host, where the kernel works."""

    batch: Batch
    unary: np.ndarray  # [tokens, L]
    tables: dict[str, np.ndarray]  # for each of the batch's groups of edges

    @property
    def groups(self) -> dict[str, EdgeGroup]:
        return {name: EdgeGroup(self.batch.edges[name], t) for name, t in self.tables.items()}

    def windows(self) -> Iterator["Factors"]:
        """Views of each window's scores."""
        used = dict.fromkeys(self.tables, 0)
        for window in self.batch.parts():
            tables = {}
            for name, edges in window.edges.items():
                tables[name] = self.tables[name][used[name] :][: len(edges)]
                used[name] += len(edges)
            unary = self.unary[window.start - self.batch.start :][: len(window)]
            yield Factors(window, unary, tables)

    def zeros(self) -> "Factors":
        tables = {name: np.zeros(t.shape, np.float32) for name, t in self.tables.items()}
        return Factors(self.batch, np.zeros_like(self.unary), tables)
