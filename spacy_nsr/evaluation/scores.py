"""Precision, recall and F1 as conlleval defines them: exact extent and label."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from .labels import LabelChoice
from .mentions import has_entity_annotation, lost_mentions
from .mistakes import Mistakes
from .names import OUTSIDE, Repeats, repeated_names
from .predictions import Prediction, predict
from .reliability import Reliability, reliability


@dataclass
class Counts:
    """Numbers of entities. As in conlleval, a ratio with nothing to count is 0."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.predicted + self.gold, 1)

    def to_json(self) -> dict[str, float]:
        return {"p": self.precision, "r": self.recall, "f": self.f1, **asdict(self)}


class Evaluation:
    """The scores of one pipeline, gathered a document at a time. No Doc is kept."""

    def __init__(self, predictions: Iterable[Prediction]):
        self.overall = Counts()
        self.per_document: list[Counts] = []
        self.per_type: dict[str, Counts] = defaultdict(Counts)
        self.repeated = Counts()
        self.single = Counts()
        self.inconsistent_predicted = 0
        self.inconsistent_gold = 0
        self.n_tokens = 0
        self.n_unknown_tokens = 0
        self.n_ignored = 0
        self.n_lost = 0
        self.mistakes = Mistakes()
        self.labels_seen: set[str] = set()  # as the data and the pipeline have them
        self._confidences: list[float] = []
        self._correct: list[bool] = []

        is_annotated = False
        for prediction in predictions:
            self._add(prediction)
            is_annotated = is_annotated or has_entity_annotation(prediction.gold)
        if not is_annotated:
            raise ValueError(
                "The gold data has no entity annotation, so there is nothing to score against. "
                "Give documents with tags or spans."
            )
        self.per_type = dict(sorted(self.per_type.items()))

    def _add(self, prediction: Prediction) -> None:
        document = Counts()
        self.per_document.append(document)
        repeats = Repeats(prediction.gold)
        expected, found = set(prediction.expected), set(prediction.found)
        for mention in expected | found:
            by_repetition = self.repeated if mention in repeats else self.single
            for counts in (self.overall, document, self.per_type[mention.label], by_repetition):
                counts.correct += mention in found and mention in expected
                counts.predicted += mention in found
                counts.gold += mention in expected
        for mention in prediction.found:
            if mention.confidence is not None:
                self._confidences.append(mention.confidence)
                self._correct.append(mention in expected)
        self.inconsistent_predicted += _count_inconsistent(prediction.predicted, prediction.choice)
        self.inconsistent_gold += _count_inconsistent(prediction.gold, prediction.choice)
        self.n_tokens += len(prediction.gold)
        self.n_unknown_tokens += prediction.n_unknown_tokens
        self.n_ignored += len(prediction.ignored)
        self.n_lost += len(prediction.lost)
        self.mistakes.add(prediction, len(self.per_document))
        self.labels_seen.update(mention.label for mention in lost_mentions(prediction.gold))
        for doc in prediction.gold, prediction.predicted:
            self.labels_seen.update(entity.label_ for entity in doc.ents)

    def likely_matches(self) -> dict[str, str]:
        """For predicted labels that the gold data lacks, the gold label that they often fall on."""
        matches: dict[str, str] = {}
        for (gold, predicted), n in self.mistakes.confusions.most_common():
            if not self.per_type[predicted].gold and 3 * n >= self.per_type[predicted].predicted:
                matches.setdefault(predicted, gold)
        return matches

    @property
    def reliability(self) -> Reliability | None:
        """None where the pipeline gives no confidences."""
        return reliability(self._confidences, self._correct) if self._confidences else None

    def to_json(self) -> dict[str, Any]:
        """Scores run from 0 to 1, under spaCy's keys where it has one."""
        confidence = self.reliability
        return {
            "ents_p": self.overall.precision,
            "ents_r": self.overall.recall,
            "ents_f": self.overall.f1,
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
