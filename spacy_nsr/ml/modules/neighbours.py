"""A second task for the BiLSTM in training: to tell the next word, and the one before (Rei 2017).

Most tokens are plainly no entity, and teach nothing. This way each teaches what its context means.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDTH = 64
_BLOCK = 512  # pairs of neighbours whose words are each other's wrong answers


class NeighbourTask(nn.Module):
    def __init__(self, input_width: int, hidden_width: int, weight: float) -> None:
        super().__init__()
        self.weight = weight
        self.words = nn.Linear(input_width, _WIDTH)
        self.next = nn.Linear(hidden_width, _WIDTH)
        self.previous = nn.Linear(hidden_width, _WIDTH)

    def forward(
        self, states: Tensor, table: Tensor, tokens: Tensor, lengths: Sequence[int]
    ) -> Tensor:
        """The same states, whose backward pass now also lowers this task's loss."""
        return _WithLoss.apply(states, self.weight * self.loss(states, table, tokens, lengths))

    def loss(self, states: Tensor, table: Tensor, tokens: Tensor, lengths: Sequence[int]) -> Tensor:
        """The sum of -log softmax(state . word), for each direction's state and its next word."""
        has_next = torch.ones_like(tokens, dtype=torch.bool)
        has_next[tokens.new_tensor(lengths).cumsum(0) - 1] = False
        forwards, backwards = states.chunk(2, dim=1)
        words, nexts, previous = self.words(table), self.next(forwards), self.previous(backwards)
        total = states.new_zeros(())
        for firsts in has_next.nonzero()[:, 0].split(_BLOCK):
            seconds = firsts + 1
            guesses = torch.cat([nexts.index_select(0, firsts), previous.index_select(0, seconds)])
            choices, answers = tokens[torch.cat([seconds, firsts])].unique(return_inverse=True)
            scores = guesses @ words.index_select(0, choices).T
            total = total + functional.cross_entropy(scores, answers, reduction="sum")
        return total


class _WithLoss(torch.autograd.Function):
    """thinc hands a layer the gradient of its output alone, so another loss has to ride on that."""

    @staticmethod
    def forward(ctx: Any, outputs: Tensor, loss: Tensor) -> Tensor:
        return outputs.view_as(outputs)

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor, Tensor]:
        return d_outputs, d_outputs.new_ones(())
