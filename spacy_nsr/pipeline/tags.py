"""BIOES tags as numbers: 0 is O, and label k has B, I, E and S at 4k + 1 to 4k + 4."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..segments import Flags, Indices

OUTSIDE = 0
UNKNOWN = -1
_BEGIN, _INSIDE, _END, _SINGLE = range(4)


def tag_names(labels: Sequence[str]) -> tuple[str, ...]:
    return ("O", *(f"{position}-{label}" for label in labels for position in "BIES"))


def span_tags(label: int, length: int) -> list[int]:
    positions = [_SINGLE] if length == 1 else [_BEGIN, *[_INSIDE] * (length - 2), _END]
    return [1 + 4 * label + position for position in positions]


class Masks(NamedTuple):
    """0 where a tag is legal, and -inf where it is not."""

    first: np.ndarray  # [L], at the start of a sentence
    last: np.ndarray  # [L], at its end
    transition: np.ndarray  # [L, L]


def _parts(tags: Indices) -> tuple[Indices, Flags, Flags]:
    """Each tag's label (-1 for O), and whether it needs a token before it, and one after."""
    label, position = np.divmod(tags - 1, 4)  # O comes out as a single, of label -1
    return label, (position == _INSIDE) | (position == _END), position <= _INSIDE


@lru_cache(maxsize=8)
def legal_masks(n_tags: int) -> Masks:
    label, continues, is_open = _parts(np.arange(n_tags))
    same_entity = continues & (label[:, None] == label)
    transition = np.where(is_open[:, None], same_entity, ~continues)
    flags = ~continues, ~is_open, transition
    return Masks(*(np.where(legal, 0, -np.inf).astype(np.float32) for legal in flags))


def read_spans(tags: Indices, starts: Flags) -> tuple[Indices, Indices, Indices]:
    """The first index, last index and label of each entity. None crosses a sentence start.

    An illegal sequence, as Gibbs sampling may leave, is read as conlleval reads it: a stray I or
    E opens an entity, and an entity that is left open ends with its last token.
    """
    label, continues, is_open = _parts(tags)
    joined = np.zeros(len(tags) + 1, dtype=bool)
    joined[1:-1] = is_open[:-1] & continues[1:] & (label[:-1] == label[1:]) & ~starts[1:]
    in_entity, apart = label >= 0, ~joined
    firsts = (in_entity & apart[:-1]).nonzero()[0]
    return firsts, (in_entity & apart[1:]).nonzero()[0], label[firsts]


def repair(tags: Indices, starts: Flags) -> Indices:
    """The legal sequence with the entities that `read_spans` finds."""
    legal = np.zeros_like(tags)
    for first, last, label in zip(*read_spans(tags, starts), strict=True):
        legal[first : last + 1] = span_tags(label, last + 1 - first)
    return legal


def continues_entity(tags: Indices) -> Flags:
    """Flag the I and E tags. Unknown tags are not flagged."""
    return _parts(tags)[1] & (tags > OUTSIDE)
