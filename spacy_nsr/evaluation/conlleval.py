"""Predictions in the input format of the CoNLL shared tasks' scorer."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from .mentions import Mention, Ranges
from .predictions import Prediction


def conlleval_lines(prediction: Prediction) -> Iterator[str]:
    """One document as lines of `token gold predicted` in IOB2, a blank line after each sentence.

    conlleval counts the same entities in them as we do: a token is split where an
    entity cuts it, and a sentence break inside an entity is dropped.
    """
    pieces = list(_pieces(prediction))
    ranges = Ranges([(start, end) for start, end, _ in pieces])
    gold_tags = _tags(prediction.expected, ranges, len(pieces))
    predicted_tags = _tags(prediction.found, ranges, len(pieces))
    text = prediction.gold.text

    yield "-DOCSTART- O O\n"
    break_is_due = True
    for (start, end, starts_sentence), *tags in zip(pieces, gold_tags, predicted_tags, strict=True):
        break_is_due = break_is_due or starts_sentence
        word = text[start:end]
        if word.isspace() and tags == ["O", "O"]:
            continue
        if break_is_due and not any(tag.startswith("I-") for tag in tags):
            yield "\n"
        break_is_due = False
        # conlleval splits fields at whitespace, and takes the token -X- for a sentence break.
        fields = ("_X_" if word == "-X-" else word, *tags)
        yield " ".join(re.sub(r"\s", "_", field) for field in fields) + "\n"
    yield "\n"


def _pieces(prediction: Prediction) -> Iterator[tuple[int, int, bool]]:
    """The gold tokens, cut at the entities' edges, as (start, end, starts a sentence)."""
    mentions = prediction.found + prediction.expected
    cuts = sorted({edge for mention in mentions for edge in (mention.start, mention.end)})
    for token in prediction.gold:
        first, last = token.idx, token.idx + len(token)
        inner = cuts[bisect_right(cuts, first) : bisect_left(cuts, last)]
        for start, end in pairwise([first, *inner, last]):
            yield start, end, start == first and bool(token.is_sent_start)


def _tags(mentions: Sequence[Mention], pieces: Ranges, n_pieces: int) -> list[str]:
    tags = ["O"] * n_pieces
    for mention in mentions:
        inside = pieces.overlapping(mention.start, mention.end)
        for i in inside:
            tags[i] = f"{'B' if i == inside.start else 'I'}-{mention.label}"
    return tags
