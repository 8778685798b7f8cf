"""The default encoder: spelling, learned features and frozen vectors under a BiLSTM."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..constants import CHAR_ROWS, EPSILON, INPUT_SCALE, SHAPE_ROWS
from .dropout import drop
from .lstm import BiLSTM
from .neighbours import NeighbourTask
from .packed_vectors import PackedVectors
from .topic import Topic

_END_MARK = 3  # of a word. Its start is 2, and padding 0.
_CHAR_WIDTH = 24
_SHAPE_WIDTH = 16
_LAYOUT_MARKS = 4  # a line break or a tab, before or after
# The shares of a hidden name's letters that change, and of hidden names that lose their vector.
_SWAPPED_LETTERS, _LOST_VECTORS = 0.3, 0.5


class WordTypes(NamedTuple):
    """What is known of each distinct word. With other marks it counts as another."""

    chars: Tensor  # [types, letters], rows of the character table
    words: Tensor  # [types], rows of the word table; 0 for a word that it lacks
    shapes: Tensor  # [types], rows of the shape table
    pieces: Tensor  # [types, piece_width]
    vectors: Tensor  # [types, vector_width]
    marks: Tensor  # [types, marks], 0 or 1: the start of a sentence, and then the layout
    capitals: Tensor  # [types], whether the first letter is a capital
    lowers: Tensor  # [types], the hash of the lower-cased word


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
    swapped &= (chars > _END_MARK) & (chars[donors] > _END_MARK)
    keeps_vectors = ~(hidden & (draws[3] < _LOST_VECTORS))[:, None]
    return types._replace(
        chars=torch.where(swapped, chars[donors], chars),
        words=types.words * ~(hidden | (draws[2] < word_dropout)),
        pieces=types.pieces * keeps_vectors,
        vectors=types.vectors * keeps_vectors,
    )


class Encoder(nn.Module):
    zero_digits = False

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
        layout: bool = False,
        n_packed: int = 0,
        neighbour_weight: float = 0.0,
        piece_width: int = 0,
    ) -> None:
        super().__init__()
        self.word_dropout = word_dropout
        self.name_dropout = name_dropout
        self.vector_width, self.piece_width = vector_width, piece_width
        self.packed = PackedVectors(n_packed, vector_width) if n_packed else None
        # The sorted hashes of the words that have a row, so that they are saved with it.
        self.word_keys: Tensor
        self.register_buffer("word_keys", torch.zeros(n_words, dtype=torch.int64))
        self.chars = nn.Embedding(CHAR_ROWS, _CHAR_WIDTH)
        self.words = nn.Embedding(n_words + 1, word_width)
        self.shapes = nn.Embedding(SHAPE_ROWS, _SHAPE_WIDTH)
        for table, scale in ((self.chars, 0.3), (self.words, 0.1), (self.shapes, INPUT_SCALE)):
            nn.init.normal_(table.weight, std=scale)
        self.char_cnn = nn.Linear(3 * _CHAR_WIDTH, char_filters)
        # The features enter as they are: a narrower projection first costs over a point of F1.
        input_width = char_filters + word_width + _SHAPE_WIDTH + vector_width + piece_width
        self.sentence_start = nn.Parameter(INPUT_SCALE * torch.randn(input_width))
        self.n_marks = 1 + layout * _LAYOUT_MARKS
        # Zero, so that a model that training shows no layout passes over it.
        self.layout = nn.Parameter(torch.zeros(_LAYOUT_MARKS, input_width)) if layout else None
        self.lstm = BiLSTM(input_width, width // 2, depth)
        self.topic = Topic(input_width, topic_width) if topic_width else None
        # Above the first layer, a state has already seen its neighbours.
        has_task = neighbour_weight and depth == 1
        self.task = NeighbourTask(input_width, width // 2, neighbour_weight) if has_task else None

    def forward(
        self,
        types: WordTypes,
        tokens: Tensor,
        lengths: Sequence[int],
        dropout: float,
        reach: Tensor | None = None,
    ) -> Tensor:
        """States [tokens, width + topic_width].

        `tokens` indexes `types`, `lengths` divides it in sequences, and `reach` is for the topic.
        """
        if dropout:
            types = disguise(types, self.word_dropout, self.name_dropout)
        table = self._embed(types)
        # A word's repeats share their dropout mask, and so one projection into the gates.
        states = self.lstm(drop(table, dropout), tokens, lengths, dropout)
        if dropout and self.task is not None:
            states = self.task(states, table, tokens, lengths)
        if self.topic is None:
            return states
        return torch.cat([states, self.topic(table, tokens, reach, dropout)], dim=1)

    def mark_embeddings(self) -> Tensor:
        """[marks, features]: what each mark adds to a word's features."""
        start = self.sentence_start[None]
        return start if self.layout is None else torch.cat([start, self.layout])

    def _spell(self, chars: Tensor) -> Tensor:
        """Each filter's highest value over a word's trigrams. A distinct one is filtered once."""
        places = chars.new_tensor([CHAR_ROWS**2, CHAR_ROWS, 1])
        codes, trigrams = (chars.unfold(1, 3, 1) * places).sum(2).unique(return_inverse=True)
        values = self.char_cnn(self.chars(codes[:, None] // places % CHAR_ROWS).flatten(1))
        # Only the winners get a gradient. Pooling finds them far faster than `argmax` does.
        rows = functional.embedding(trigrams, values.detach())[:, None].permute(0, 3, 1, 2)
        _, winners = functional.max_pool2d(rows, rows.shape[2:], return_indices=True)
        return values.gather(0, trigrams.gather(1, winners.flatten(1)))

    def _embed(self, types: WordTypes) -> Tensor:
        spelling = self._spell(types.chars)
        # Each vector gets a root mean square of INPUT_SCALE. One of zeros stays so.
        squares = types.vectors.square().sum(1, keepdim=True)
        parts = [
            # A maximum is far from zero on average, which slows learning; centre it.
            functional.layer_norm(spelling, spelling.shape[1:], eps=EPSILON) * INPUT_SCALE,
            self.words(types.words),
            self.shapes(types.shapes),
            types.vectors * (INPUT_SCALE * self.vector_width**0.5 / (squares + EPSILON**4).sqrt()),
            types.pieces * INPUT_SCALE,
        ]
        return torch.cat(parts, dim=1).addmm(types.marks, self.mark_embeddings())
