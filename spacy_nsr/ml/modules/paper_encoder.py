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
        char_layer: bool = False,
        char_dropout: bool = False,
        word_dropout: float = 0.0,
        locked_dropout: bool = False,
    ) -> None:
        super().__init__()
        self.input_dropout, self.locked_dropout = input_dropout, locked_dropout
        self.char_dropout, self.word_dropout = char_dropout, word_dropout
        self.zero_digits, self.piece_width = zero_digits, 0
        self.vector_width = vector_width
        self.word_keys: Tensor
        self.register_buffer("word_keys", torch.zeros(n_words, dtype=torch.int64))
        self.contextual_mean: Tensor
        self.register_buffer("contextual_mean", torch.zeros(contextual_width))
        # What tuning adds to a word's static vector. Row 0 serves unseen words, and stays zero.
        self.words = nn.Embedding(n_words + 1, word_width, padding_idx=0) if n_words else None
        self.has_chars = char_filters > 0
        if self.has_chars:
            self.chars = nn.Embedding(CHAR_ROWS, char_width, padding_idx=0)
            if not char_layer:  # Ma and Hovy's range. Gao and Gormley keep PyTorch's.
                bound = math.sqrt(3 / char_width)
                nn.init.uniform_(self.chars.weight[1:], -bound, bound)
            self.char_cnn = nn.Linear(3 * char_width, char_filters)
            self.char_layer = nn.Linear(char_filters, char_filters) if char_layer else None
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
        words = types.vectors
        if self.words is not None:
            words = _look_up(self.words.weight, types.words) + (words if self.vector_width else 0)
        dropout = dropout if self.input_dropout else 0.0
        chars = types.chars
        if dropout or contextual is not None:  # Then two tokens of one word have different inputs.
            words, chars = functional.embedding(tokens, words), chars[tokens]
            tokens = torch.arange(len(tokens), device=tokens.device)
        parts = [self._spell(chars, dropout * self.char_dropout)] if self.has_chars else []
        parts.append(words)
        if contextual is not None:
            # A few of a transformer's units hold large constants, which dropout would make noise.
            parts.append(contextual - self.contextual_mean)
        inputs = self._drop_inputs(torch.cat(parts, dim=1), lengths, dropout)
        return self.lstm(inputs, tokens, lengths, dropout)

    def _spell(self, chars: Tensor, dropout: float) -> Tensor:
        """Each filter's highest value over a word's trigrams. Most of a row is padding."""
        owners, starts = chars[:, 2:].nonzero().T
        places = (owners * chars.shape[1] + starts)[:, None] + torch.arange(3, device=chars.device)
        used, places = places.unique(return_inverse=True)
        embedded = drop(self.chars(chars.ravel()[used]), dropout)
        values = self.char_cnn(functional.embedding(places, embedded).flatten(1))
        highest = values.new_full((len(chars), values.shape[1]), -math.inf)
        highest = highest.scatter_reduce(0, owners[:, None].expand_as(values), values, "amax")
        if self.char_layer is None:
            return highest
        return self.char_layer(drop(highest.relu(), dropout))

    def _drop_inputs(self, inputs: Tensor, lengths: Sequence[int], dropout: float) -> Tensor:
        if dropout and self.word_dropout:
            inputs = inputs * (torch.rand_like(inputs[:, :1]) >= self.word_dropout)
        if not (dropout and self.locked_dropout):
            return drop(inputs, dropout)
        masks = drop(inputs.new_ones(len(lengths), inputs.shape[1]), dropout)
        return inputs * masks.repeat_interleave(torch.tensor(lengths, device=inputs.device), dim=0)


def _look_up(table: Tensor, rows: Tensor) -> Tensor:
    """Rows whose gradients add into the dense one that thinc needs, with no second table made."""
    if torch.is_grad_enabled() and table.grad is None:
        table.grad = torch.zeros_like(table)
    return functional.embedding(rows, table, padding_idx=0, sparse=True)
