"""Word vectors that are small enough to travel inside a model: a byte for every four numbers.

This is product quantisation (Jégou et al. 2011). Each run of four numbers is replaced by the
nearest of 256 runs that k-means chose for that place.
"""

import numpy as np
import torch
from scipy.cluster.vq import vq
from torch import Tensor, nn

from ..vectors import packed_vectors

_RUN, _CODES = 4, 256
_SAMPLE, _ROUNDS = 30_000, 12


class PackedVectors(nn.Module):
    """A frozen table. It keeps the vectors' directions only, as the encoder does."""

    keys: Tensor  # [words], sorted: the low 32 bits of each word's hash
    codes: Tensor  # [words, places]
    runs: Tensor  # [places, codes, 4]

    def __init__(self, n_words: int, width: int) -> None:
        super().__init__()
        self.width, places = width, -(-width // _RUN)
        self.register_buffer("keys", torch.zeros(n_words, dtype=torch.int32))
        self.register_buffer("codes", torch.zeros(n_words, places, dtype=torch.uint8))
        self.register_buffer("runs", torch.zeros(places, _CODES, _RUN))

    def pack(self, hashes: np.ndarray, vectors: np.ndarray) -> None:
        """Fill the table. Where two hashes share their low bits, the earlier word is found."""
        order = hashes.astype(np.int32).argsort(kind="stable")
        self.keys.copy_(torch.from_numpy(hashes.astype(np.int32)[order]))
        norms = np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-10)
        directions = np.pad(vectors / norms, [(0, 0), (0, -self.width % _RUN)])
        for table, values in zip((self.codes, self.runs), quantise(directions[order]), strict=True):
            table.copy_(torch.from_numpy(values))

    def look_up(self, orths: np.ndarray, lowers: np.ndarray) -> np.ndarray:
        tables = (table.numpy(force=True) for table in (self.keys, self.codes, self.runs))
        return packed_vectors(orths, lowers, self.width, *tables)


def quantise(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The codes and the runs, for vectors of a multiple of four numbers."""
    places = np.split(vectors, vectors.shape[1] // _RUN, axis=1)
    runs = np.array([_k_means(points) for points in places])
    codes = [vq(points, centres)[0] for points, centres in zip(places, runs, strict=True)]
    return np.stack(codes, axis=1).astype(np.uint8), runs


def _k_means(points: np.ndarray) -> np.ndarray:
    """[256, 4]. Unlike SciPy's own, it takes fewer distinct points than centres."""
    random = np.random.default_rng(0)
    sample = random.permutation(points)[:_SAMPLE]
    centres = np.resize(sample, (_CODES, _RUN))
    for _ in range(_ROUNDS):
        nearest, sums = vq(sample, centres)[0], np.zeros_like(centres)
        np.add.at(sums, nearest, sample)
        counts = np.bincount(nearest, minlength=_CODES)[:, None]
        np.divide(sums, counts, out=centres, where=counts > 0)
    return centres
