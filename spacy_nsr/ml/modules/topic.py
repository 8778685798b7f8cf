"""What the text around a token is about. In a report of a match, a city's name means its club."""

from torch import Tensor, nn
from torch.nn.functional import embedding

from ..constants import TOPIC_PRIOR
from .dropout import drop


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
        counts = (lasts - firsts + (1 + TOPIC_PRIOR)).to(sums.dtype)
        return (sums * (2 / counts[:, None])).tanh()
