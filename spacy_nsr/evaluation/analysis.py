"""The scores of a pipeline, with what lies behind them: repeats and mistakes."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from .labels import LabelChoice, labels_of
from .mistakes import Mistakes
from .names import OUTSIDE, Repeats, repeated_names
from .predictions import Prediction, predict
from .scores import Counts, Scores, count_each


class Evaluation(Scores):
    def __init__(self, predictions: Iterable[Prediction]):
        self.repeated = Counts()
        self.single = Counts()
        self.inconsistent_predicted = 0
        self.inconsistent_gold = 0
        self.mistakes = Mistakes()
        self.labels_seen: set[str] = set()  # as the data and the pipeline have them
        super().__init__(predictions)
        if not self.is_annotated:
            raise ValueError(
                "The gold data has no entity annotation, so there is nothing to score against. "
                "Give documents with tags or spans."
            )

    def _add(self, prediction: Prediction) -> None:
        super()._add(prediction)
        repeats = Repeats(prediction.gold)
        for mention, counts in count_each(prediction):
            (self.repeated if mention in repeats else self.single).add(counts)
        self.inconsistent_predicted += _count_inconsistent(prediction.predicted, prediction.choice)
        self.inconsistent_gold += _count_inconsistent(prediction.gold, prediction.choice)
        self.mistakes.add(prediction, len(self.per_document))
        self.labels_seen |= labels_of([prediction.gold, prediction.predicted])

    def likely_matches(self) -> dict[str, str]:
        """For predicted labels that the gold data lacks, the gold label that they often fall on."""
        matches: dict[str, str] = {}
        for (gold, predicted), n in self.mistakes.confusions.most_common():
            if not self.per_type[predicted].gold and 3 * n >= self.per_type[predicted].predicted:
                matches.setdefault(predicted, gold)
        return matches

    def to_json(self) -> dict[str, Any]:
        """Scores run from 0 to 1, under spaCy's keys where it has one."""
        confidence = self.reliability
        return {
            **self.to_spacy(),
            "ents_per_type": {label: c.to_json() for label, c in self.per_type.items()},
            "ents_repeated": self.repeated.to_json(),
            "ents_single": self.single.to_json(),
            "counts": {
                **asdict(self.overall),
                "ignored": self.n_ignored,
                "lost_to_tokenisation": self.n_lost,
                "documents": len(self.per_document),
                "tokens": self.n_tokens,
                "unknown_tokens": self.n_unknown_tokens,
            },
            "inconsistent_names": {
                "predicted": self.inconsistent_predicted,
                "gold": self.inconsistent_gold,
            },
            "confidence": asdict(confidence) if confidence else None,
            "mistakes": self.mistakes.to_json(),
        }


def _count_inconsistent(doc: Doc, choice: LabelChoice) -> int:
    return sum(
        len({choice.name_of(mention.label) or OUTSIDE for mention in name.occurrences}) > 1
        for name in repeated_names(doc)
    )


def evaluate(
    nlp: Language,
    gold_docs: Iterable[Doc],
    raw_text: bool = False,
    *,
    label_map: Mapping[str, str] | None = None,
    labels: Collection[str] | None = None,
) -> Evaluation:
    """Score any pipeline that sets `doc.ents`.

    It is given the gold tokens and sentence starts, or with `raw_text` plain strings. `label_map`
    renames gold and predicted labels, and `labels` are the only ones to score.
    """
    return Evaluation(predict(nlp, gold_docs, raw_text, LabelChoice(label_map, labels)))
