"""The names that training has shown. A model is surer of other names than it has reason to be."""

from collections.abc import Iterable

import numpy as np
import safetensors.numpy
from spacy.strings import get_string_id
from spacy.tokens import Span


def _key(span: Span, label: str) -> int:
    # Without whitespace, so that the tokenisation does not matter.
    return get_string_id(f"{label} {''.join(span.text.lower().split())}")


class SeenNames:
    """Hashes of names with their labels."""

    def __init__(self, keys: Iterable[int] = ()) -> None:
        self._keys = set(keys)

    def add(self, entities: Iterable[Span]) -> None:
        self._keys.update(_key(entity, entity.label_) for entity in entities)

    def has(self, span: Span, label: str) -> bool:
        return _key(span, label) in self._keys

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({"keys": np.array(sorted(self._keys), dtype=np.uint64)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "SeenNames":
        return cls(safetensors.numpy.load(data)["keys"].tolist())
