"""The entry point: importing this module registers everything that a config can name."""

from .corpus import examples, variants
from .evaluation import scorer
from .ml import encoder, flair, model, paper_encoder
from .pipeline import decoders, objectives, skip_edges
from .pipeline.factory import make_nsr_ner
from .text import tokenizer
from .training import calibration, optimizers

__all__ = [
    "calibration",
    "decoders",
    "encoder",
    "examples",
    "flair",
    "make_nsr_ner",
    "model",
    "objectives",
    "optimizers",
    "paper_encoder",
    "scorer",
    "skip_edges",
    "tokenizer",
    "variants",
]
