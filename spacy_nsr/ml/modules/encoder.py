"""The default encoder: spelling, learned features and static vectors under a BiLSTM."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .lstm import PackedBiLSTM

CHAR_ROWS = 1021
SHAPE_ROWS = 509
_CHAR_WIDTH = 24
_SHAPE_WIDTH = 16
_INPUT_SCALE = 0.45  # the standard deviation of each of the LSTM's inputs


class WordTypes(NamedTuple):
    """What is known of each distinct word. At the start of a sentence it counts as another."""

    chars: Tensor  # [types, letters], rows of the character table
    words: Tensor  # [types], rows of the word table; 0 for a word that it lacks
    shapes: Tensor  # [types], rows of the shape table
    vectors: Tensor  # [types, vector_width]
    starts: Tensor  # [types], 1 at the start of a sentence and 0 elsewhere


class Encoder(nn.Module):
    zero_digits = False

    def __init__(
        self,
        *,
        width: int,
        depth: int,
        char_filters: int,
        word_width: int,
        word_dropout: float,
        n_words: int,
        vector_width: int,
    ) -> None:
        super().__init__()
        self.word_dropout = word_dropout
        self.vector_width = vector_width
        # The sorted hashes of the words that have a row, so that they are saved with it.
        self.word_keys: Tensor
        self.register_buffer("word_keys", torch.zeros(n_words, dtype=torch.int64))
        self.chars = nn.Embedding(CHAR_ROWS, _CHAR_WIDTH)
        self.words = nn.Embedding(n_words + 1, word_width)
        self.shapes = nn.Embedding(SHAPE_ROWS, _SHAPE_WIDTH)
        for table, scale in ((self.chars, 0.3), (self.words, 0.1), (self.shapes, _INPUT_SCALE)):
            nn.init.normal_(table.weight, std=scale)
        self.char_cnn = nn.Linear(3 * _CHAR_WIDTH, char_filters)
        # The features enter as they are: a narrower projection first costs over a point of F1.
        input_width = char_filters + word_width + _SHAPE_WIDTH + vector_width
        self.sentence_start = nn.Parameter(_INPUT_SCALE * torch.randn(input_width))
        self.lstm = PackedBiLSTM(input_width, width // 2, depth)

    def forward(
        self, types: WordTypes, tokens: Tensor, lengths: Sequence[int], dropout: float
    ) -> Tensor:
        """States [tokens, width]. `tokens` indexes `types`; `lengths` divides it in sequences."""
        return self.lstm(self._embed(types, dropout), tokens, lengths, dropout)

    def _embed(self, types: WordTypes, dropout: float) -> Tensor:
        trigrams = functional.embedding(types.chars.unfold(1, 3, 1), self.chars.weight).flatten(2)
        spelling = self.char_cnn(trigrams).amax(dim=1)
        # A maximum is far from zero on average, which slows learning; centre it.
        spelling = functional.layer_norm(spelling, spelling.shape[1:]) * _INPUT_SCALE
        words = types.words
        vectors = functional.normalize(types.vectors) * (_INPUT_SCALE * self.vector_width**0.5)
        if dropout:
            # Mentions of a word lose it together, as those of a name never seen would.
            kept = torch.rand(2, len(words), device=words.device) >= self.word_dropout
            words = words * kept[0]
            vectors = vectors * kept[1, :, None]
        features = torch.cat([spelling, self.words(words), self.shapes(types.shapes), vectors], 1)
        return features.addr_(types.starts, self.sentence_start)
