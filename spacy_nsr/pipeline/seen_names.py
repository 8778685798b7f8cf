"""The names that training has shown. A model is surer of other names than it has reason to be."""

from collections.abc import Iterable

import numpy as np
import safetensors.numpy
from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.tokens import Span


def _key(label: str, name: str) -> int:
    # Without whitespace, so that the tokenisation does not matter.
    return hash_string(f"{label} {''.join(name.lower().split())}")


class SeenNames:
    """Hashes of names with their labels."""

    def __init__(self, keys: Iterable[int] = ()) -> None:
        self._keys = set(keys)

    def add(self, entities: Iterable[Span]) -> None:
        self._keys.update(_key(entity.label_, entity.text) for entity in entities)

    def among(self, labels: Iterable[str], names: Iterable[str]) -> list[bool]:
        """Whether each name has been shown with its label."""
        return list(map(self._keys.__contains__, map(_key, labels, names)))

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({"keys": np.array(sorted(self._keys), dtype=np.uint64)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "SeenNames":
        return cls(safetensors.numpy.load(data)["keys"].tolist())
