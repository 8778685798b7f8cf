"""What passes between the component, the model and the kernel, as flat arrays."""

from .batch import CHAIN, OUTSIDE_TAG, SKIP, UNKNOWN_TAG, Batch, Known, make_batch
from .factors import EdgeGroup, Factors

__all__ = [
    "CHAIN",
    "OUTSIDE_TAG",
    "SKIP",
    "UNKNOWN_TAG",
    "Batch",
    "EdgeGroup",
    "Factors",
    "Known",
    "make_batch",
]
