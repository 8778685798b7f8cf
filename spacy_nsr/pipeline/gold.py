"""What the gold Docs say of the tokens that the pipeline made: a set of allowed tags for each."""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IS_SPACE, ORTH
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import logger

from ..arrays import IOB_OUTSIDE, Flags, Indices, map_strings
from ..batch import OUTSIDE_TAG, UNKNOWN_TAG, Known
from ..corpus import REJECTED_KEY
from .tags import TagScheme

# Answers never say that a word is outside, so a model could call every word an entity. This share
# of the words that nobody was asked about count as O, drawn anew at each step. A kind of name is
# still learnt if more than about this share of its mentions were accepted.
_TAKEN_AS_OUTSIDE = 0.03


class _Aligned(NamedTuple):
    """Token bounds counted in characters other than whitespace, on which both Docs agree."""

    example: Example
    predicted: Indices  # [len(predicted) + 1]
    reference: Indices  # [len(reference) + 1]

    def touching(self, flags: Flags) -> Flags:
        """The predicted tokens that share a character with a flagged reference token."""
        flagged_chars = np.cumsum(np.repeat(flags, np.diff(self.reference)))
        return np.diff(np.concatenate([[0], flagged_chars])[self.predicted]) > 0

    def entities(self) -> Iterator[tuple[str, Indices | None]]:
        return self._place(self.example.reference.ents)

    def rejections(self) -> Iterator[tuple[str, Indices | None]]:
        return self._place(self.example.reference.spans.get(REJECTED_KEY, ()))

    def _place(self, spans: Iterable[Span]) -> Iterator[tuple[str, Indices | None]]:
        """Each span's label and tokens, less whitespace; None if a bound is inside a token."""
        words = np.flatnonzero(np.diff(self.predicted))
        firsts = {bound: k for k, bound in enumerate(self.predicted[words].tolist())}
        firsts[int(self.predicted[-1])] = len(words)
        for span in spans:
            start, end = self.reference[span.start], self.reference[span.end]
            if start < end:
                fits = start in firsts and end in firsts
                yield span.label_, words[firsts[start] : firsts[end]] if fits else None


def _bounds(doc: Doc) -> Indices:
    orths, strings = doc.to_array(ORTH), doc.vocab.strings
    sizes = map_strings(lambda text: len("".join(text.split())), orths, strings)
    return np.concatenate([[0], sizes.cumsum()]).astype(np.int64)


def _align(example: Example) -> _Aligned:
    tokens = example.predicted.to_array([ORTH, IS_SPACE])
    if np.array_equal(tokens, example.reference.to_array([ORTH, IS_SPACE])):
        # The usual case, in which it is enough to count each word as one character.
        bounds = np.concatenate([[0], np.cumsum(tokens.reshape(-1, 2)[:, 1] == 0)])
        return _Aligned(example, bounds, bounds)
    aligned = _Aligned(example, _bounds(example.predicted), _bounds(example.reference))
    if aligned.predicted[-1] != aligned.reference[-1]:
        raise ValueError(
            f"An Example's input {example.predicted.text[:60]!r} and its gold Doc "
            f"{example.reference.text[:60]!r} differ in more than whitespace. "
            "Make both from the same text."
        )
    return aligned


def gold_tags(examples: Sequence[Example], scheme: TagScheme) -> Known:
    """The tags that are certain, for the examples' input tokens end to end."""
    tags = np.concatenate([_tags(_align(example), scheme) for example in examples])
    return scheme.known(tags, closed=np.zeros(len(tags), dtype=bool))


def gold_sets(examples: Sequence[Example], scheme: TagScheme, unary: np.ndarray) -> Flags:
    """Which tags count as right for those tokens, `[tokens, L]` like the model's `unary` scores."""
    alignments = [_align(example) for example in examples]
    tags = np.concatenate([_tags(aligned, scheme) for aligned in alignments])
    allowed, end = np.zeros(unary.shape, dtype=bool), 0
    allowed[np.arange(len(tags)), tags] = allowed[tags == UNKNOWN_TAG] = True
    for aligned in alignments:
        own = slice(end, end := end + len(aligned.example.predicted))
        if REJECTED_KEY in aligned.example.reference.spans:
            _lean_outside(aligned, allowed[own])
            _rule_out_rejected(aligned, scheme, unary[own], allowed[own])
    return allowed


def _lean_outside(aligned: _Aligned, allowed: Flags) -> None:
    drawn = np.random.default_rng(random.getrandbits(63)).random(len(allowed)) < _TAKEN_AS_OUTSIDE
    in_entity = aligned.touching(aligned.example.reference.to_array(ENT_TYPE) != 0)
    allowed[drawn & ~in_entity, OUTSIDE_TAG + 1 :] = False


def _rule_out_rejected(
    aligned: _Aligned, scheme: TagScheme, unary: np.ndarray, allowed: Flags
) -> None:
    """A rejection says only that one of the span's tags is wrong: the label or one edge may be
    right. So one tag goes, the one that the model is least sure of.
    """
    for label, tokens in aligned.rejections():
        if tokens is None or label not in scheme.indices:
            continue
        tags = np.array(scheme.span_tags(label, len(tokens)))
        if not allowed[tokens, tags].all():
            continue
        others = np.where(allowed[tokens], unary[tokens], -np.inf)
        others[np.arange(len(tokens)), tags] = -np.inf
        leads = unary[tokens, tags] - others.max(axis=1)
        if np.isfinite(leads[weakest := leads.argmin()]):  # else the span was also accepted
            allowed[tokens[weakest], tags[weakest]] = False


def _tags(aligned: _Aligned, scheme: TagScheme) -> Indices:
    """A token is O only if every gold token that it touches is. What is unclear is UNKNOWN_TAG."""
    doubtful = aligned.touching(aligned.example.reference.to_array(ENT_IOB) != IOB_OUTSIDE)
    tags = np.where(doubtful, UNKNOWN_TAG, OUTSIDE_TAG)
    for label, tokens in aligned.entities():
        if label not in scheme.indices:
            raise ValueError(
                f"The training data has the label {label!r}, but the component has only "
                f"{list(scheme.labels)}. Call add_label({label!r}) on it first."
            )
        if tokens is not None:
            tags[tokens] = scheme.span_tags(label, len(tokens))
    return tags


def warn_of_lost_entities(examples: Iterable[Example]) -> None:
    lost = [tokens is None for example in examples for _, tokens in _align(example).entities()]
    if any(lost):
        logger.warning(
            f"{sum(lost):,} of {len(lost):,} training entities start or end inside one of the "
            "pipeline's tokens. They are lost to tokenisation, and count as unknown."
        )
