"""Running a pipeline on gold documents without letting it see the answers."""

from collections.abc import Iterable, Iterator
from itertools import tee

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.examples import pipeline_input
from .labels import LabelChoice
from .mentions import Mention, Ranges, is_unknown, lost_mentions, mentions_of

# spaCy's default of 1,000 is meant for sentences, and these are whole documents.
MAX_BATCH_DOCS = 32


class Prediction:
    """A pipeline's entities for one document, beside the gold ones.

    `found` are the predicted entities that can be judged. Those that touch a token without
    gold annotation are neither right nor wrong, and are in `ignored`. The `lost` gold entities
    do not fit the tokens, but are annotated all the same: they are among the `expected`. All
    have their labels as `choice` names them.
    """

    def __init__(self, gold: Doc, predicted: Doc, choice: LabelChoice | None = None):
        if predicted.text != gold.text:
            raise ValueError(
                f"The pipeline changed the text of the document that begins {gold.text[:40]!r}, "
                "so character offsets cannot be compared. Score it on the gold tokens, or use a "
                "tokenizer that keeps the text as it is."
            )
        self.gold = gold
        self.predicted = predicted
        self.choice = choice = choice or LabelChoice()
        self.lost = choice(lost_mentions(gold))
        self.expected = sorted(choice(mentions_of(gold)) + self.lost)
        self.found: list[Mention] = []
        self.ignored: list[Mention] = []
        lost = Ranges.of_mentions(lost_mentions(gold))
        unknown_tokens = [
            token
            for token in gold
            if is_unknown(token) and not lost.overlapping(token.idx, token.idx + len(token))
        ]
        self.n_unknown_tokens = len(unknown_tokens)
        unknown = Ranges.of_tokens(unknown_tokens)
        for mention in choice(mentions_of(predicted)):
            touches_unknown = unknown.overlapping(mention.start, mention.end)
            (self.ignored if touches_unknown else self.found).append(mention)


def predict(
    nlp: Language,
    gold_docs: Iterable[Doc],
    raw_text: bool = False,
    choice: LabelChoice | None = None,
) -> Iterator[Prediction]:
    """Label the documents one batch at a time. The gold Docs are not changed."""
    golds, sources = tee(gold_docs)
    inputs = (pipeline_input(nlp, gold, raw_text) for gold in sources)
    outputs = nlp.pipe(inputs, batch_size=min(nlp.batch_size, MAX_BATCH_DOCS))
    for gold, predicted in zip(golds, outputs, strict=True):
        yield Prediction(gold, predicted, choice)
