"""Running a pipeline on gold documents without letting it see the answers."""

from collections.abc import Iterable, Iterator
from itertools import tee

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.examples import pipeline_input
from ..pipeline import main_recognizers, recognizers, span_keys
from ..pipeline.span_groups import as_entities
from .judge import Judge, in_gold_text
from .labels import LabelChoice, labels_of
from .mentions import Mention, mentions_of

# spaCy's default of 1,000 is meant for sentences, and these are whole documents.
MAX_BATCH_DOCS = 32


class Prediction:
    """A pipeline's entities for one document, beside the gold ones.

    `found` are the predicted entities that can be judged, and the rest are `ignored`. All have
    the gold text's offsets, and their labels as `choice` names them.
    """

    def __init__(self, gold: Doc, predicted: Doc, choice: LabelChoice | None = None):
        self.gold = gold
        self.predicted = predicted
        self.choice = choice or LabelChoice()
        self.judge = Judge(gold, self.choice)
        self.expected = self.judge.expected
        self.found: list[Mention] = []
        self.ignored: list[Mention] = []
        for mention in self.choice(map(in_gold_text(predicted, gold), mentions_of(predicted))):
            (self.ignored if self.judge(mention) is None else self.found).append(mention)


def recognizer_labels(nlp: Language) -> set[str]:
    """Those of the pipeline's `nsr_ner` that set `doc.ents`, or else of its `ner`."""
    ours = [pipe.name for pipe in main_recognizers(nlp) if not pipe.spans_key]
    names = ours or [name for name in nlp.pipe_names if nlp.pipe_factories[name] == "ner"]
    return {label for name in names for label in nlp.pipe_labels[name]}


def scored_key(nlp: Language, gold: Iterable[Doc]) -> str | None:
    """Where to find the predictions: with the recognizer that has the most of the gold labels."""
    if not span_keys(nlp):
        return None
    labels: dict[str | None, set[str]] = {None: own} if (own := recognizer_labels(nlp)) else {}
    labels |= {pipe.spans_key: set(pipe.labels) for pipe in recognizers(nlp) if pipe.spans_key}
    wanted = labels_of(gold)
    return max(labels, key=lambda key: len(labels[key] & wanted))


def predict(
    nlp: Language,
    gold_docs: Iterable[Doc],
    raw_text: bool = False,
    choice: LabelChoice | None = None,
) -> Iterator[Prediction]:
    """Label the documents one batch at a time. The gold Docs are not changed."""
    choice = choice or LabelChoice()
    if len(nlp.pipe_names) > 1:  # Else no label is another component's, and the data can stream.
        gold_docs = list(gold_docs)
    key = scored_key(nlp, gold_docs if len(nlp.pipe_names) > 1 else ())
    if len(nlp.pipe_names) > 1 and not key:
        choice = choice.without_foreign(recognizer_labels(nlp), gold_docs)
    golds, sources = tee(gold_docs)
    inputs = (pipeline_input(nlp, gold, raw_text) for gold in sources)
    outputs = nlp.pipe(inputs, batch_size=min(nlp.batch_size, MAX_BATCH_DOCS))
    for gold, predicted in zip(golds, outputs, strict=True):
        yield Prediction(gold, as_entities(predicted, key) if key else predicted, choice)
