"""The encoder of the two papers: a character CNN and word vectors, as they are, under a BiLSTM."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dropout import drop
from .encoder import CHAR_ROWS, WordTypes
from .lstm import BiLSTM

# Words with no vector start in about the range of GloVe's values.
_NEW_WORD_RANGE = math.sqrt(0.06)


class PaperEncoder(nn.Module):
    n_marks = 1

    def __init__(
        self,
        *,
        width: int,
        depth: int,
        char_width: int,
        char_filters: int,
        input_dropout: bool,
        zero_digits: bool,
        n_words: int,
        word_width: int,
        vector_width: int,
        contextual_width: int,
    ) -> None:
        super().__init__()
        self.input_dropout = input_dropout
        self.zero_digits = zero_digits
        self.vector_width = vector_width
        self.word_keys: Tensor
        self.register_buffer("word_keys", torch.zeros(n_words, dtype=torch.int64))
        self.contextual_mean: Tensor
        self.register_buffer("contextual_mean", torch.zeros(contextual_width))
        # What tuning adds to a word's static vector. Row 0 serves unseen words, and stays zero.
        self.words = nn.Embedding(n_words + 1, word_width, padding_idx=0) if n_words else None
        self.chars = nn.Embedding(CHAR_ROWS, char_width, padding_idx=0)
        bound = math.sqrt(3 / char_width)
        nn.init.uniform_(self.chars.weight[1:], -bound, bound)
        self.char_cnn = nn.Linear(3 * char_width, char_filters)
        self.lstm = BiLSTM(char_filters + word_width + contextual_width, width // 2, depth)
        self.lstm.initialize_glorot()

    @torch.no_grad()
    def set_words(self, keys: Tensor, has_vector: Tensor) -> None:
        """Give each tuned word its row: zero if it has a vector to start from, else random."""
        assert self.words is not None
        self.word_keys.copy_(keys)
        rows = self.words.weight[1:].uniform_(-_NEW_WORD_RANGE, _NEW_WORD_RANGE)
        rows[has_vector] = 0

    def forward(
        self,
        types: WordTypes,
        tokens: Tensor,
        lengths: Sequence[int],
        dropout: float,
        contextual: Tensor | None = None,
    ) -> Tensor:
        """States [tokens, width]. `contextual` holds more inputs, a row for each token."""
        trigrams = self.chars(types.chars.unfold(1, 3, 1)).flatten(2)
        is_padding = types.chars[:, 2:, None] == 0
        spelling = self.char_cnn(trigrams).masked_fill(is_padding, -math.inf).amax(dim=1)
        words = types.vectors
        if self.words is not None:
            words = _look_up(self.words.weight, types.words) + (words if self.vector_width else 0)
        table = torch.cat([spelling, words], dim=1)
        dropout = dropout if self.input_dropout else 0.0
        if dropout or contextual is not None:
            # A few of a transformer's units hold large constants, which dropout would make noise.
            extras = [] if contextual is None else [contextual - self.contextual_mean]
            table = drop(torch.cat([functional.embedding(tokens, table), *extras], dim=1), dropout)
            tokens = torch.arange(len(table), device=table.device)
        return self.lstm(table, tokens, lengths, dropout)


def _look_up(table: Tensor, rows: Tensor) -> Tensor:
    """Rows whose gradients add into the dense one that thinc needs, with no second table made."""
    if torch.is_grad_enabled() and table.grad is None:
        table.grad = torch.zeros_like(table)
    return functional.embedding(rows, table, padding_idx=0, sparse=True)
