"""A text or a Doc with placeholders where the hidden stretches were."""

from collections.abc import Sequence
from typing import Any

from spacy.tokens import Doc, Span

from .stretches import Stretch


def replaced(
    text: str, stretches: Sequence[Stretch], others: Sequence[str]
) -> tuple[str, list[Stretch]]:
    """The text with each stretch replaced, and where the new ones are. They are in order, apart."""
    pieces, places, done, length = [], [], 0, 0
    for (start, end, label), other in zip(stretches, others, strict=True):
        length += start - done + len(other)
        pieces += [text[done:start], other]
        places.append(Stretch(length - len(other), length, label))
        done = end
    return "".join([*pieces, text[done:]]), places


def with_placeholders(doc: Doc, hidden: Sequence[Stretch], placeholders: Sequence[str]) -> Doc:
    """A new Doc whose entities are the placeholders. The stretches are in order and apart.

    It is made from words alone, so that no lemma, span group or extension value comes along.
    A token that is hidden in part is cut.
    """
    text = doc.text
    upcoming = [Stretch(len(text), len(text), ""), *reversed(hidden)]
    words: list[str] = []
    spaces: list[bool] = []
    starts: list[Any] = []
    places: list[tuple[int, str]] = []
    position = 0
    for token in doc:
        first, end = token.idx, token.idx + len(token)
        if words and position < first:
            spaces[-1], position = True, first
        while position < end:
            starts.append(position == first and token.is_sent_start)
            spaces.append(False)
            if upcoming[-1].start <= position:
                _, position, label = upcoming.pop()
                words.append(placeholders[len(places)])
                places.append((len(words) - 1, label))
            else:
                words.append(text[position : min(end, upcoming[-1].start)])
                position += len(words[-1])
    if position < len(text):
        spaces[-1] = True
    redacted = Doc(doc.vocab, words=words, spaces=spaces, sent_starts=starts)
    redacted.set_ents([Span(redacted, i, i + 1, label) for i, label in places])
    return redacted
