"""Losses, decoders and marginals for any pairwise factor graph. Needs only NumPy."""

from .decoding import gibbs_decode, map_decode
from .graph import FactorGraph
from .losses import chain_nll, sample_rank_loss
from .probabilities import marginals
from .probabilities import marginals_at as marginals_at

__all__ = [
    "FactorGraph",
    "chain_nll",
    "gibbs_decode",
    "map_decode",
    "marginals",
    "sample_rank_loss",
]
