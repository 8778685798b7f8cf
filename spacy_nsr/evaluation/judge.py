"""The one rule for whether a predicted entity is right, wrong, or not known to be either."""

from collections.abc import Callable
from dataclasses import replace

from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.docs import REJECTED_KEY, same_tokens
from .labels import LabelChoice
from .mentions import (
    Mention,
    Ranges,
    has_entity_annotation,
    lost_mentions,
    mentions_of,
    trimmed,
    unknown_tokens,
)


class Judge:
    """What one gold Doc says of any span of its text, whatever the tokens.

    `expected` are its entities. The `lost` ones among them split a token, so a pipeline with
    these tokens misses them. Labels are as `choice` names them.
    """

    def __init__(self, gold: Doc, choice: LabelChoice) -> None:
        lost = lost_mentions(gold)
        entities = sorted(mentions_of(gold) + lost)
        self.expected, self.lost = choice(entities), choice(lost)
        self._right, self._entities = set(self.expected), Ranges.of_mentions(entities)
        spans = gold.spans.get(REJECTED_KEY, ())
        rejected = [Mention(span.start_char, span.end_char, span.label_) for span in spans]
        self._rejected = set(choice(trimmed(gold.text, rejected))) if rejected else set()
        tokens = (gold[i] for i in unknown_tokens(gold).nonzero()[0].tolist())
        bounds = ((token.idx, token.idx + len(token)) for token in tokens)
        unknown = [token for token in bounds if not self._entities.overlapping(*token)]
        self._unknown, self.n_unknown_tokens = Ranges(unknown), len(unknown)
        self.is_annotated = has_entity_annotation(gold) or bool(rejected)

    def __call__(self, mention: Mention) -> bool | None:
        """None if it touches a word that nobody annotated, and nothing else rules it out."""
        if mention in self._right:
            return True
        if mention in self._rejected or self._entities.overlapping(mention.start, mention.end):
            return False
        return None if self._unknown.overlapping(mention.start, mention.end) else False


def in_gold_text(predicted: Doc, gold: Doc) -> Callable[[Mention], Mention]:
    """A function that moves a trimmed mention to the gold text, whose whitespace may differ."""
    if same_tokens(predicted, gold) or predicted.text == gold.text:
        return lambda mention: mention
    texts = predicted.text, gold.text
    ours, theirs = ([i for i, char in enumerate(text) if not char.isspace()] for text in texts)
    if len(ours) != len(theirs):
        raise ValueError(
            f"The pipeline changed the text of the document that begins {gold.text[:40]!r}, "
            "so character offsets cannot be compared. Score it on the gold tokens, or use a "
            "tokenizer that keeps the text as it is."
        )
    moved = dict(zip(ours, theirs, strict=True))
    return lambda m: replace(m, start=moved[m.start], end=moved[m.end - 1] + 1)


def make_judge(
    example: Example, choice: LabelChoice | None = None
) -> Callable[[int, int, str], bool | None]:
    """A `Judge` of the predicted Doc's tokens `start` to `end`, with a label."""
    doc, text, choice = example.predicted, example.predicted.text, choice or LabelChoice()
    judge, move = Judge(example.reference, choice), in_gold_text(doc, example.reference)

    def judge_tokens(start: int, end: int, label: str) -> bool | None:
        span = doc[start:end]
        scored = choice(trimmed(text, [Mention(span.start_char, span.end_char, label)]))
        return judge(move(scored[0])) if scored else None

    return judge_tokens
