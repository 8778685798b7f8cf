"""What passes between the component, the model and the kernel, as flat arrays."""

from .batch import CHAIN, OUTSIDE, SKIP, UNKNOWN, Batch, Known, make_batch
from .factors import EdgeGroup, Factors
from .tokens import Tokens

__all__ = [
    "CHAIN",
    "OUTSIDE",
    "SKIP",
    "UNKNOWN",
    "Batch",
    "EdgeGroup",
    "Factors",
    "Known",
    "Tokens",
    "make_batch",
]
