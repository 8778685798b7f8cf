"""The entry point: importing this module registers everything that a config can name."""

from .corpus import examples
from .ml import encoder, model
from .pipeline import decoders, objectives, scorer, skip_edges
from .pipeline.factory import make_nsr_ner
from .training import calibration

__all__ = [
    "calibration",
    "decoders",
    "encoder",
    "examples",
    "make_nsr_ner",
    "model",
    "objectives",
    "scorer",
    "skip_edges",
]
