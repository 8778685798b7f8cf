"""`doc.spans["nsr_cover"]`: the tokens that may be part of an entity with a certain label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span, SpanGroup

from ..arrays import Indices
from ..text import Tokens
from .entities import Entity
from .tags import TagScheme

COVER_KEY = "nsr_cover"
# A model seldom takes these for part of a name, as they are in: Roberto "Manos" Duran.
_PAIRS = ["()", "[]", '""', "''", "“”", "„“", "‘’", "«»"]  # noqa: RUF001
_MARKS = np.array([list(map(get_string_id, pair)) for pair in _PAIRS], dtype=np.uint64)


@dataclass(frozen=True)
class Cover:
    label: str
    labels: Sequence[str]  # of the model, which it stands for
    threshold: float  # the least marginal of a covered token


class CoveredEntities(list[Entity]):
    """A Doc's entities, with the start, end and label of each span of its cover."""

    def __init__(self, entities: Iterable[Entity]) -> None:
        super().__init__(entities)
        self.cover: list[tuple[int, int, str]] = []


def tag_sets(covers: Sequence[Cover], scheme: TagScheme) -> Indices | None:
    """For each tag, the index of its cover, or -1.

    The kernel sums the probabilities of a cover's tags, using the last of `confidence.VIEWS`.
    """
    if not covers:
        return None
    of_labels = np.full(len(scheme.labels) + 1, -1)  # The last stays so, for O.
    for index, cover in enumerate(covers):
        of_labels[[scheme.indices[label] for label in cover.labels]] = index
    return of_labels[scheme.label_of_tag]


def bridge_gaps(marginals: np.ndarray, tokens: Tokens) -> np.ndarray:
    """Cover whitespace, quotes and brackets wherever both words around them in a sentence are."""
    is_mark = np.isin(tokens.orths, _MARKS)
    is_gap = tokens.is_space | is_mark
    words, gaps = (~is_gap).nonzero()[0], is_gap.nonzero()[0]
    following = words.searchsorted(gaps)
    inner = (following > 0) & (following < len(words))
    gaps, before, after = gaps[inner], words[following[inner] - 1], words[following[inner]]
    sentences = tokens.starts.cumsum()
    is_joined = sentences[before] == sentences[after]
    bridges = np.minimum(marginals[before], marginals[after]) * is_joined[:, None]
    marginals[gaps] = np.maximum(marginals[gaps], bridges)
    # In "(Tom) Seaver" that covers one bracket, and so the other is covered too.
    opening = is_mark[:-2].nonzero()[0]
    is_pair = (tokens.orths[opening[:, None, None] + [0, 2]] == _MARKS).all(axis=2).any(axis=1)
    first, last = np.searchsorted(tokens.offsets, [opening, opening + 2], side="right")
    inside = opening[is_pair & (first == last)] + 1
    both = np.minimum(marginals[inside], np.maximum(marginals[inside - 1], marginals[inside + 1]))
    for side in inside - 1, inside + 1:
        marginals[side] = np.maximum(marginals[side], both)
    return marginals


def add_covers(
    entities: list[list[Entity]], covers: Sequence[Cover], marginals: np.ndarray, sizes: list[int]
) -> list[list[Entity]]:
    """Give each Doc the runs of its tokens that reach a threshold. `sizes` are in tokens."""
    covered = [CoveredEntities(found) for found in entities]
    offsets = np.cumsum([0, *sizes])
    for cover, column in zip(covers, marginals.T, strict=False):  # No tokens give no columns.
        inside = column >= cover.threshold
        is_edge = np.diff(inside, prepend=False, append=False)
        is_edge[offsets] = True
        starts, ends = (inside & is_edge[:-1]).nonzero()[0], (inside & is_edge[1:]).nonzero()[0] + 1
        docs = offsets.searchsorted(starts, side="right") - 1
        places = docs, starts - offsets[docs], ends - offsets[docs]
        for doc, start, end in zip(*(place.tolist() for place in places), strict=True):
            covered[doc].cover.append((start, end, cover.label))
    return list(covered)


def write_cover(doc: Doc, entities: CoveredEntities, covers: Sequence[Cover]) -> None:
    spans = [Span(doc, start, end, label) for start, end, label in sorted(entities.cover)]
    # So that whoever hides the cover can hide a ruler's entities of the same kinds with it.
    labels = {label: cover.label for cover in covers for label in (cover.label, *cover.labels)}
    doc.spans[COVER_KEY] = SpanGroup(doc, name=COVER_KEY, attrs={"labels": labels}, spans=spans)
