"""The names that training has shown. A model is surer of other names than it has reason to be."""

from collections.abc import Iterable

import numpy as np
import safetensors.numpy
from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.tokens import Span


class SeenNames:
    """Hashes of names with their labels: 32 bits each, or 64 if they were saved in format 1."""

    def __init__(self, keys: np.ndarray | None = None) -> None:
        keys = np.zeros(0, np.uint32) if keys is None else keys
        self._keys = set(keys.tolist())
        self._dtype, self._mask = keys.dtype, np.iinfo(keys.dtype).max

    def _key(self, label: str, name: str) -> int:
        # Without whitespace, so that the tokenisation does not matter.
        return hash_string(f"{label} {''.join(name.lower().split())}") & self._mask

    def add(self, entities: Iterable[Span]) -> None:
        self._keys.update(self._key(entity.label_, entity.text) for entity in entities)

    def among(self, labels: Iterable[str], names: Iterable[str]) -> list[bool]:
        """Whether each name has been shown with its label."""
        return list(map(self._keys.__contains__, map(self._key, labels, names)))

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({"keys": np.array(sorted(self._keys), dtype=self._dtype)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "SeenNames":
        return cls(safetensors.numpy.load(data)["keys"])
