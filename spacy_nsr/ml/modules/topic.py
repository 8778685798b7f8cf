"""What the text around a token is about. In a report of a match, a city's name means its club."""

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import embedding

from .dropout import drop

_REACH = 150  # tokens to each side
# Added to the count of tokens, so that a short text says little of its topic.
PRIOR_TOKENS = 30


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

    def forward(self, table: Tensor, tokens: Tensor, reach: Tensor, dropout: float) -> Tensor:
        firsts, lasts = reach
        values = embedding(tokens, self.projection(drop(table, dropout)))
        totals = values.cumsum(0)
        sums = embedding(lasts, totals) - embedding(firsts, totals - values)
        return (sums * (2 / (lasts - firsts + (1 + PRIOR_TOKENS))[:, None])).tanh()
