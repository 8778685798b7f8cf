"""The rows of word types, kept from one call to the next."""

from itertools import count, islice, repeat
from typing import NamedTuple

import numpy as np

from ...segments import Indices

MAX_BYTES = 2**27  # about 32,000 words of the default encoder
_LINE = 16  # floats


class _Generation:
    """Rows are only ever added, so a row that a thread has found stays as it is."""

    def __init__(self, capacity: int, width: int) -> None:
        # It starts on a cache line, so that no vector load straddles two.
        cells = np.empty(capacity * width + _LINE, dtype=np.float32)
        start = -(cells.ctypes.data // 4) % _LINE
        self.table = cells[start : start + capacity * width].reshape(capacity, width)
        self.rows: dict[int, int] = {}
        self.unused = count()  # Taking a number is atomic: no lock is left held by a fork.


class Lease(NamedTuple):
    """Rows of a table for some keys. Those at `new` are the caller's to fill."""

    generation: _Generation
    keys: np.ndarray
    rows: Indices
    new: Indices

    def publish(self) -> None:
        """Let later calls find the new rows, now that they are filled."""
        pairs = zip(self.keys[self.new].tolist(), self.rows[self.new].tolist(), strict=True)
        self.generation.rows.update(pairs)


class TypeCache:
    """When the table is full a new one takes its place, and frequent words soon return."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._generation = self._new_generation(0)

    def lease(self, keys: np.ndarray) -> Lease:
        lease = self._lease(self._generation, keys)
        if len(keys) and lease.rows.max() >= len(lease.generation.table):
            lease = self._lease(self._new_generation(len(keys)), keys)
            self._generation = lease.generation
        return lease

    def _new_generation(self, least_rows: int) -> _Generation:
        return _Generation(max(MAX_BYTES // (4 * self._width), least_rows), self._width)

    @staticmethod
    def _lease(generation: _Generation, keys: np.ndarray) -> Lease:
        rows = np.fromiter(map(generation.rows.get, keys.tolist(), repeat(-1)), np.int64, len(keys))
        new = (rows < 0).nonzero()[0]
        rows[new] = list(islice(generation.unused, len(new)))
        return Lease(generation, keys, rows, new)
