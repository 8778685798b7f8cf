"""Gold tags for the tokens that the pipeline made."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB, IS_SPACE, ORTH
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import logger

from ..batch import OUTSIDE, UNKNOWN, Known
from ..corpus import docs as iob
from ..segments import Flags, Indices, map_strings
from .tags import TagScheme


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
        """Each gold label with its tokens, less whitespace; None if a bound is inside a token."""
        words = np.flatnonzero(np.diff(self.predicted))
        firsts = {bound: k for k, bound in enumerate(self.predicted[words].tolist())}
        firsts[int(self.predicted[-1])] = len(words)
        for ent in self.example.reference.ents:
            start, end = self.reference[ent.start], self.reference[ent.end]
            if start < end:
                fits = start in firsts and end in firsts
                yield ent.label_, words[firsts[start] : firsts[end]] if fits else None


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
    """The tags of the examples' input tokens, end to end."""
    tags = np.concatenate([_tags(example, scheme) for example in examples])
    return scheme.known(tags, closed=np.zeros(len(tags), dtype=bool))


def _tags(example: Example, scheme: TagScheme) -> Indices:
    """A token is O only if every gold token that it touches is. What is unclear is UNKNOWN."""
    aligned = _align(example)
    doubtful = aligned.touching(example.reference.to_array(ENT_IOB) != iob.OUTSIDE)
    tags = np.where(doubtful, UNKNOWN, OUTSIDE)
    for label, tokens in aligned.entities():
        if label not in scheme.indices:
            raise ValueError(
                f"The training data has the label {label!r}, but the component has only "
                f"{list(scheme.labels)}. Call add_label({label!r}) on it first."
            )
        if tokens is not None:
            tags[tokens] = scheme.span_tags(label, len(tokens))
    return tags


def make_judge(example: Example) -> Callable[[int, int, str], bool | None]:
    """A function that tells whether a predicted span is right, or None if the gold is silent."""
    aligned = _align(example)
    gold = {(t[0], t[-1] + 1, label) for label, t in aligned.entities() if t is not None}
    unannotated = aligned.touching(example.reference.to_array(ENT_IOB) == iob.UNKNOWN)

    def judge(start: int, end: int, label: str) -> bool | None:
        return None if unannotated[start:end].any() else (start, end, label) in gold

    return judge


def warn_of_lost_entities(examples: Iterable[Example]) -> None:
    lost = [tokens is None for example in examples for _, tokens in _align(example).entities()]
    if any(lost):
        logger.warning(
            f"{sum(lost):,} of {len(lost):,} training entities start or end inside one of the "
            "pipeline's tokens. They are lost to tokenisation, and count as unknown."
        )
