"""What the text around a token is about. In a report of a match, a city's name means its club."""

import numpy as np
from torch import nn

from .arrays import Array, linear, rows, tanh
from .dropout import drop

_REACH = 150  # tokens to each side
# Added to the count of tokens, so that a short text says little of its topic.
_PRIOR_TOKENS = 30


def surroundings(owners: np.ndarray) -> np.ndarray:
    """[2, tokens]: the first and last token in reach of each, within the Doc that owns it."""
    tokens = np.arange(len(owners))
    firsts = np.maximum(tokens - _REACH, owners.searchsorted(owners))
    lasts = np.minimum(tokens + _REACH, owners.searchsorted(owners, side="right") - 1)
    return np.array([firsts, lasts])


class Topic(nn.Module):
    """A projection of the words' features, averaged over each token's surroundings."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(input_width, width)

    def forward(self, table: Array, tokens: Array, reach: Array, dropout: float) -> Array:
        firsts, lasts, layer = reach[0], reach[1], self.projection
        values = rows(linear(drop(table, dropout), layer.weight, layer.bias), tokens)
        totals = values.cumsum(0)
        sums = rows(totals, lasts) - rows(totals - values, firsts)
        sums *= 2 / (lasts - firsts + (1 + _PRIOR_TOKENS))[:, None]
        return tanh(sums)
