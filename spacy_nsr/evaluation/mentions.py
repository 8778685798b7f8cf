"""Entities as character offsets, which stay comparable between tokenisations."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import starmap

from spacy.tokens import Doc

from ..arrays import IOB_OUTSIDE, Flags
from ..corpus.docs import lost_spans
from ..pipeline.entities import get_confidence


@dataclass(frozen=True, order=True)
class Mention:
    """Characters `start` to `end` with a label. Confidence plays no part in equality."""

    start: int
    end: int
    label: str
    confidence: float | None = field(default=None, compare=False)


def mentions_of(doc: Doc) -> list[Mention]:
    spans = ((e.start_char, e.end_char, e.label_, get_confidence(e)) for e in doc.ents)
    return trimmed(doc.text, starmap(Mention, spans))


def lost_mentions(gold: Doc) -> list[Mention]:
    """Gold entities that the file gave as character offsets, and that split one of the tokens."""
    spans = lost_spans(gold)
    return trimmed(gold.text, starmap(Mention, spans)) if spans else []


def trimmed(text: str, mentions: Iterable[Mention]) -> list[Mention]:
    """Without whitespace at their edges, where annotators and tokenizers differ by accident."""
    kept = []
    for mention in mentions:
        words = text[mention.start : mention.end]
        if size := len(words.strip()):
            start = mention.end - len(words.lstrip())
            kept.append(Mention(start, start + size, mention.label, mention.confidence))
    return kept


def unknown_tokens(doc: Doc) -> Flags:
    """Flag the gold tokens of which nobody said what they are: missing or blocked ones."""
    codes, types, is_space = doc.to_array(["ENT_IOB", "ENT_TYPE", "IS_SPACE"]).reshape(-1, 3).T
    return (codes != IOB_OUTSIDE) & (types == 0) & (is_space == 0)


def has_entity_annotation(doc: Doc) -> bool:
    """Whether some token is known to be inside or outside an entity."""
    return any(token.ent_iob_ == "O" or token.ent_type for token in doc) or bool(lost_spans(doc))


def marked_sentence_starts(doc: Doc) -> list[int]:
    """The first token of each sentence. A Doc without boundaries is one sentence."""
    return [token.i for token in doc if token.is_sent_start]


class Ranges:
    """Sorted, disjoint character ranges, searched by overlap."""

    def __init__(self, ranges: Sequence[tuple[int, int]]):
        self._starts = [start for start, _ in ranges]
        self._ends = [end for _, end in ranges]

    @classmethod
    def of_tokens(cls, doc: Doc) -> "Ranges":
        ranges, bounds = cls([]), doc.to_array(["IDX", "LENGTH"]).reshape(-1, 2).cumsum(axis=1)
        ranges._starts, ranges._ends = bounds.T.tolist()
        return ranges

    @classmethod
    def of_mentions(cls, mentions: Sequence[Mention]) -> "Ranges":
        return cls([(mention.start, mention.end) for mention in mentions])

    def overlapping(self, start: int, end: int) -> range:
        """The indices of the ranges that share a character with `start` to `end`."""
        return range(bisect_right(self._ends, start), bisect_left(self._starts, end))
