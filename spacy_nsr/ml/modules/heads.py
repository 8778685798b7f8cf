"""Feed-forward heads that turn token states into the three kinds of factor table."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dropout import drop

_NEW_TAG_HANDICAP = 5.0


class TableHead(nn.Module):
    """One hidden layer, then a score for each tag or pair of tags. All scores start at zero.

    With no hidden units the head is its bias: one table, shared by all inputs.
    """

    def __init__(self, input_width: int, hidden_width: int, *shape: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(input_width, hidden_width) if hidden_width else None
        self.weight = nn.Parameter(torch.zeros(*shape, hidden_width)) if hidden_width else None
        self.bias = nn.Parameter(torch.zeros(*shape))

    def forward(self, inputs: Tensor, dropout: float) -> Tensor:
        if self.hidden is None or self.weight is None:
            return self.bias.expand(len(inputs), *self.bias.shape)
        hidden = drop(self.hidden(inputs).relu_(), dropout)
        scores = functional.linear(hidden, self.weight.flatten(0, -2), self.bias.flatten())
        return scores.view(len(inputs), *self.bias.shape)


class PairHead(TableHead):
    """Scores an edge from its tokens' states x and y.

    The paper's head reads [x; y; x + y; max(x, y)]. The sum is linear in x and y, so a linear
    layer can express the same functions without it.
    """

    def __init__(self, state_width: int, hidden_width: int, n_tags: int) -> None:
        super().__init__(3 * state_width, hidden_width, n_tags, n_tags)

    def score(self, states: Tensor, edges: Tensor, dropout: float) -> Tensor:
        if self.hidden is None:
            return self(edges, dropout)
        x, y = states.index_select(0, edges[:, 0]), states.index_select(0, edges[:, 1])
        return self(torch.cat([x, y, x + (y - x).relu_()], dim=1), dropout)


class FactorHeads(nn.Module):
    def __init__(
        self,
        *,
        state_width: int,
        n_tags: int,
        unary_width: int,
        transition_width: int,
        skip_width: int,
    ) -> None:
        super().__init__()
        self.unary = TableHead(state_width, unary_width, n_tags)
        self.transition = PairHead(state_width, transition_width, n_tags)
        self.skip = PairHead(state_width, skip_width, n_tags)

    def forward(
        self, states: Tensor, transitions: Tensor, skips: Tensor, dropout: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        """States [n, width] and edges [T, 2], [S, 2] -> tables [n, L], [T, L, L], [S, L, L]."""
        states = drop(states, dropout)
        return (
            self.unary(states, dropout / 2),
            self.transition.score(states, transitions, dropout / 2),
            self.skip.score(states, skips, dropout / 2),
        )

    @torch.no_grad()
    def inherit(self, smaller: "FactorHeads") -> None:
        """Take the weights of heads with fewer tags. The new tags start out losing to O."""
        for mine, theirs in zip(self.parameters(), smaller.parameters(), strict=True):
            mine[tuple(map(slice, theirs.shape))] = theirs
        # A new tag copies all scores of tag 0, less a handicap. Swapping it for O then always
        # raises a labelling's score, so the best labelling stays what it was.
        old = len(smaller.unary.bias)
        for head in (self.unary, self.transition, self.skip):
            for scores in (head.bias, head.weight):
                if scores is not None:
                    scores[old:] = scores[:1]
                    if head is not self.unary:
                        scores[:, old:] = scores[:, :1]
        self.unary.bias[old:] -= _NEW_TAG_HANDICAP
