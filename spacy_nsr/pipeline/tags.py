"""BIOES tags as numbers: 0 is O, and label k has B, I, E and S at 4k + 1 to 4k + 4."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Indices
from ..batch import OUTSIDE_TAG, Known
from ..crf import typed

_BEGIN, _INSIDE, _END, _SINGLE = range(typed.PLACES)


class Masks(NamedTuple):
    """0 where a tag is legal, and -inf where it is not."""

    first: np.ndarray  # [L], at the start of a sentence
    last: np.ndarray  # [L], at its end
    chain: np.ndarray  # a table for two neighbours, typed or dense


class TagScheme:
    """How tags are numbered, which may follow which, and how they turn into spans and back."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.labels = tuple(labels)
        self.indices = {label: k for k, label in enumerate(self.labels)}
        self.label_of_tag = _parts(np.arange(len(self)))[0]  # -1 for O

    def __len__(self) -> int:
        return 1 + typed.PLACES * len(self.labels)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return ("O", *(f"{place}-{label}" for label in self.labels for place in "BIES"))

    def masks(self, is_typed: bool) -> Masks:
        return _masks(len(self), is_typed)

    def span_tags(self, label: str, length: int) -> list[int]:
        places = [_SINGLE] if length == 1 else [_BEGIN, *[_INSIDE] * (length - 2), _END]
        return [1 + typed.PLACES * self.indices[label] + place for place in places]

    def tags_of_spans(self, label: str, starts: Indices, ends: Indices) -> tuple[Indices, Indices]:
        """The tokens of all these spans, and each one's tag."""
        lengths = ends - starts
        steps = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
        is_first, is_last = steps == 0, steps == (lengths - 1).repeat(lengths)
        places = np.array([_INSIDE, _BEGIN, _END, _SINGLE])[is_first + 2 * is_last]
        return starts.repeat(lengths) + steps, 1 + typed.PLACES * self.indices[label] + places

    @staticmethod
    def known(tags: Indices, closed: Flags) -> Known:
        return Known(tags, _parts(tags)[1] & (tags > OUTSIDE_TAG), closed)

    @staticmethod
    def read_spans(tags: Indices, starts: Flags) -> tuple[Indices, Indices, Indices]:
        """The first index, last index and label of each entity. None crosses a sentence start.

        An illegal sequence, as Gibbs sampling may leave, is read as conlleval reads it: a stray I
        or E opens an entity, and an entity that is left open ends with its last token.
        """
        label, continues, is_open = _parts(tags)
        joined = np.zeros(len(tags) + 1, dtype=bool)
        joined[1:-1] = is_open[:-1] & continues[1:] & (label[:-1] == label[1:]) & ~starts[1:]
        in_entity, apart = label >= 0, ~joined
        firsts = (in_entity & apart[:-1]).nonzero()[0]
        return firsts, (in_entity & apart[1:]).nonzero()[0], label[firsts]

    def repair(self, tags: Indices, starts: Flags) -> Indices:
        """The legal sequence with the entities that `read_spans` finds."""
        legal = np.zeros_like(tags)
        for first, last, label in zip(*self.read_spans(tags, starts), strict=True):
            legal[first : last + 1] = self.span_tags(self.labels[label], last + 1 - first)
        return legal


def _parts(tags: Indices) -> tuple[Indices, Flags, Flags]:
    """Each tag's label (-1 for O), and whether it needs a token before it, and one after."""
    label, place = np.divmod(tags - 1, typed.PLACES)  # O comes out as a single, of label -1
    return label, (place == _INSIDE) | (place == _END), place <= _INSIDE


@lru_cache(maxsize=8)
def _masks(n_tags: int, is_typed: bool) -> Masks:
    _, continues, is_open = _parts(np.arange(n_tags))
    _, needs_before, needs_after = _parts(np.arange(1, 1 + typed.PLACES))
    legal = np.ones(typed.table_size(n_tags), dtype=bool)
    legal[typed.SAME] = (needs_after[:, None] == needs_before).ravel()
    legal[typed.OTHER] = (~needs_after[:, None] & ~needs_before).ravel()
    legal[typed.FROM_OUTSIDE], legal[typed.TO_OUTSIDE] = ~needs_before, ~needs_after
    first, last, chain = (
        np.where(flags, 0, -np.inf).astype(np.float32) for flags in (~continues, ~is_open, legal)
    )
    return Masks(first, last, chain if is_typed else np.ascontiguousarray(typed.expand(chain)))
