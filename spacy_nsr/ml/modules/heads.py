"""Feed-forward heads that turn token states into the three kinds of factor table."""

import numpy as np
import torch
from torch import nn

from .arrays import Array, copies, join, like, linear, relu, rows
from .dropout import drop

_NEW_TAG_HANDICAP = 5.0


class TableHead(nn.Module):
    """One hidden layer, then a score for each tag or pair of tags. All scores start at zero.

    With no hidden units the scores are linear in the inputs. With no inputs either, the head is
    its bias: one table, shared by all.
    """

    def __init__(self, input_width: int, hidden_width: int, *shape: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(input_width, hidden_width) if hidden_width else None
        width = hidden_width or input_width
        self.weight = nn.Parameter(torch.zeros(*shape, width)) if width else None
        self.bias = nn.Parameter(torch.zeros(*shape))

    def forward(self, inputs: Array, dropout: float) -> Array:
        if self.weight is None:
            return copies(like(inputs, self.bias), len(inputs))
        if (layer := self.hidden) is not None:
            inputs = drop(relu(linear(inputs, layer.weight, layer.bias)), dropout)
        return linear(inputs, self.weight, self.bias)


class PairHead(TableHead):
    """Scores an edge from its tokens' states x and y.

    The paper's head reads [x; y; x + y; max(x, y)]. The sum is linear in x and y, so a linear
    layer can express the same functions without it. A hidden width of 0 gives one shared table,
    and None one that stays zero.
    """

    def __init__(self, state_width: int, hidden_width: int | None, n_tags: int) -> None:
        super().__init__(3 * state_width if hidden_width else 0, hidden_width or 0, n_tags, n_tags)
        self.requires_grad_(hidden_width is not None)

    def score(self, states: Array, edges: Array, dropout: float) -> Array:
        if self.hidden is None or (isinstance(states, np.ndarray) and not len(edges)):
            return copies(like(states, self.bias), len(edges))
        x, y = rows(states, edges[:, 0]), rows(states, edges[:, 1])
        return self(join([x, y, x + relu(y - x)]), dropout)


class FactorHeads(nn.Module):
    def __init__(
        self,
        *,
        state_width: int,
        n_tags: int,
        unary_width: int,
        transition_width: int | None,
        skip_width: int,
        boundary_scores: bool,
        hidden_dropout: float,
    ) -> None:
        super().__init__()
        self.hidden_dropout = hidden_dropout
        self.reads_numpy = not boundary_scores
        # For each tag, a score for starting a chain and one for ending it.
        self.boundaries = nn.Parameter(torch.zeros(n_tags, 2)) if boundary_scores else None
        self.unary = TableHead(state_width, unary_width, n_tags)
        self.transition = PairHead(state_width, transition_width, n_tags)
        self.skip = PairHead(state_width, skip_width, n_tags)

    def forward(
        self, states: Array, transitions: Array, skips: Array, dropout: float
    ) -> tuple[Array, Array, Array]:
        """States [n, width] and edges [T, 2], [S, 2] -> tables [n, L], [T, L, L], [S, L, L]."""
        states, inner = drop(states, dropout), dropout * self.hidden_dropout
        unary = self.unary(states, inner)
        if self.boundaries is not None:
            # A first token is no transition's second, and a last one none's first.
            is_boundary = states.new_ones(len(states), 2).scatter_(0, transitions.flip(1), 0.0)
            unary = unary + is_boundary @ self.boundaries.T
        return (
            unary,
            self.transition.score(states, transitions, inner),
            self.skip.score(states, skips, inner),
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
        if self.boundaries is not None:
            self.boundaries[old:] = self.boundaries[:1]
        self.unary.bias[old:] -= _NEW_TAG_HANDICAP
