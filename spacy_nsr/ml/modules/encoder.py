"""The default encoder: spelling, learned features and static vectors under a BiLSTM."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .arrays import Array, join, like, linear, max_pool, rows, standardize, with_scale
from .dropout import drop
from .lstm import BiLSTM
from .topic import Topic

START_MARK, END_MARK = "\2", "\3"  # around a word's characters, which are then padded with 0
CHAR_ROWS = 1021
SHAPE_ROWS = 509
_CHAR_WIDTH = 24
_SHAPE_WIDTH = 16
_SPELT_TOGETHER = 384  # words, so that the filters' outputs stay in the cache
_INPUT_SCALE = 0.45  # the standard deviation of each of the LSTM's inputs
# The shares of a hidden name's letters that change, and of hidden names that lose their vector.
_SWAPPED_LETTERS, _LOST_VECTORS = 0.3, 0.5


class WordTypes(NamedTuple):
    """What is known of each distinct word. At the start of a sentence it counts as another."""

    chars: Array  # [types, letters], rows of the character table
    words: Array  # [types], rows of the word table; 0 for a word that it lacks
    shapes: Array  # [types], rows of the shape table
    vectors: Array  # [types, vector_width]
    starts: Array  # [types], 1 at the start of a sentence and 0 elsewhere
    capitals: Array  # [types], whether the first letter is a capital
    lowers: Array  # [types], the hash of the lower-cased word


def disguise(types: WordTypes, word_dropout: float, name_dropout: float) -> WordTypes:
    """Make some words look as if training had never seen them, in all their mentions at once.

    A network soon knows its training names by heart, and then has no use for context or skip edges.
    """
    chars, shapes = types.chars, types.shapes
    draws = torch.rand(4, len(chars), device=chars.device)
    draws = draws[:, types.lowers.unique(return_inverse=True)[1]]
    hidden = types.capitals & (draws[0] < name_dropout)
    # A hidden name takes some letters from another word of its shape, so their case fits.
    order = (shapes + draws[1] / 2).argsort()
    donors = torch.empty_like(order).index_copy_(0, order, order.roll(1))
    swapped = torch.rand(chars.shape, device=chars.device) < _SWAPPED_LETTERS
    swapped &= (hidden & (shapes[donors] == shapes))[:, None]
    swapped &= (chars > ord(END_MARK)) & (chars[donors] > ord(END_MARK))
    return types._replace(
        chars=torch.where(swapped, chars[donors], chars),
        words=types.words * ~(hidden | (draws[2] < word_dropout)),
        vectors=types.vectors * ~(hidden & (draws[3] < _LOST_VECTORS))[:, None],
    )


class Encoder(nn.Module):
    zero_digits = False
    reads_numpy = True

    def __init__(
        self,
        *,
        width: int,
        depth: int,
        char_filters: int,
        word_width: int,
        topic_width: int,
        word_dropout: float,
        name_dropout: float,
        n_words: int,
        vector_width: int,
    ) -> None:
        super().__init__()
        self.word_dropout = word_dropout
        self.name_dropout = name_dropout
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
        self.lstm = BiLSTM(input_width, width // 2, depth)
        self.topic = Topic(input_width, topic_width) if topic_width else None

    def forward(
        self,
        types: WordTypes,
        tokens: Array,
        lengths: Sequence[int],
        dropout: float,
        reach: Array = None,
    ) -> Array:
        """States [tokens, width + topic_width].

        `tokens` indexes `types`, `lengths` divides it in sequences, and `reach` is for the topic.
        """
        if dropout:
            types = disguise(types, self.word_dropout, self.name_dropout)
        table = self._embed(types)
        # A word's repeats share their dropout mask, and so one projection into the gates.
        states = self.lstm(drop(table, dropout), tokens, lengths, dropout)
        if self.topic is None:
            return states
        return join([states, self.topic(table, tokens, reach, dropout)])

    def _spell(self, chars: Array) -> Array:
        letters = rows(self.chars.weight, chars)
        trigrams = join([letters[:, :-2], letters[:, 1:-1], letters[:, 2:]])
        return max_pool(linear(trigrams, self.char_cnn.weight, self.char_cnn.bias))

    def _embed(self, types: WordTypes) -> Array:
        firsts = range(0, len(types.chars), _SPELT_TOGETHER)
        spelling = join([self._spell(types.chars[i : i + _SPELT_TOGETHER]) for i in firsts], 0)
        parts = [
            # A maximum is far from zero on average, which slows learning; centre it.
            standardize(spelling) * _INPUT_SCALE,
            rows(self.words.weight, types.words),
            rows(self.shapes.weight, types.shapes),
            with_scale(types.vectors, _INPUT_SCALE),
        ]
        return join(parts) + types.starts[:, None] * like(spelling, self.sentence_start)
