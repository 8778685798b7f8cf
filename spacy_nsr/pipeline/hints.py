"""Soft evidence: spans that raise the unary scores of their tags, and bind nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from spacy.matcher import PhraseMatcher
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..arrays import Indices
from ..batch import Batch, Factors
from ..text import Tokens
from .tags import TagScheme


@dataclass(frozen=True)
class NameList:
    """Finds names, each given as its tokens."""

    phrases: Sequence[Sequence[str]]
    ignore_case: bool

    def __reduce__(self) -> tuple[type, tuple]:
        return NameList, (self.phrases, self.ignore_case)

    @cached_property
    def _matcher(self) -> PhraseMatcher:
        # Hashes and a Vocab of its own, so that the pipeline's does not grow by all these words.
        matcher = PhraseMatcher(Vocab(), attr="LOWER" if self.ignore_case else "ORTH")
        fold = str.lower if self.ignore_case else str
        patterns: Any = [[get_string_id(fold(word)) for word in words] for words in self.phrases]
        matcher.add("name", patterns)
        return matcher

    def __call__(self, doc: Doc) -> list[tuple[int, int]]:
        return [(start, end) for _, start, end in self._matcher(doc)]


@dataclass(frozen=True)
class UpstreamSpans:
    """Finds the spans with one label that an earlier component has put in `doc.spans[key]`."""

    key: str
    label: str

    def __call__(self, doc: Doc) -> list[tuple[int, int]]:
        if self.key not in doc.spans:
            raise ValueError(
                f"The recogniser was tuned to read doc.spans[{self.key!r}], which this Doc lacks. "
                "Run the component that sets it first, or tune again without it."
            )
        return [(span.start, span.end) for span in doc.spans[self.key] if span.label_ == self.label]


@dataclass(frozen=True)
class Hint:
    find: NameList | UpstreamSpans
    labels: Sequence[str]  # any of which a span may have
    weight: float


class Bonuses:
    """What the hints add to the unary scores of some tokens."""

    def __init__(self, hints: Sequence[Hint], tokens: Tokens, scheme: TagScheme) -> None:
        self._n_tags = len(scheme)
        self._cells: list[tuple[Indices, Indices, float]] = []
        for hint in hints:
            starts, ends = _outermost_spans(hint, tokens)
            for label in hint.labels:
                self._cells.append((*scheme.tags_of_spans(label, starts, ends), hint.weight))

    def of(self, part: Batch) -> np.ndarray:
        """[tokens, tags], for a batch of those tokens or a part of one."""
        bonuses = np.zeros((len(part), self._n_tags), dtype=np.float32)
        for tokens, tags, weight in self._cells:
            inside = (part.start <= tokens) & (tokens < part.start + len(part))
            bonuses[tokens[inside] - part.start, tags[inside]] += weight
        return bonuses


def with_bonuses(
    parts: Iterator[Factors], hints: Sequence[Hint], tokens: Tokens, scheme: TagScheme
) -> Iterator[Factors]:
    if not hints:
        return parts
    bonuses = Bonuses(hints, tokens, scheme)
    return (replace(part, unary=part.unary + bonuses.of(part.batch)) for part in parts)


def _outermost_spans(hint: Hint, tokens: Tokens) -> tuple[Indices, Indices]:
    """The "York" in a match of "New York" is no evidence of its own."""
    docs = tokens.local_docs if isinstance(hint.find, NameList) else tokens.docs
    found = [hint.find(doc) for doc in docs]
    spans = np.array([span for spans in found for span in spans], dtype=np.int64).reshape(-1, 2)
    starts, ends = spans.T + np.repeat(tokens.offsets[:-1], [len(spans) for spans in found])
    order = np.lexsort([-ends, starts])
    starts, ends = starts[order], ends[order]
    reaches_further = np.diff(np.maximum.accumulate(ends), prepend=0) > 0
    return starts[reaches_further], ends[reaches_further]
