"""Which mistakes make up a score, and where they are."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from .mentions import Mention, Ranges
from .places import Place, Places
from .predictions import Prediction

MISSED, SPURIOUS, WRONG_EDGES, WRONG_LABEL = KINDS = (
    "missed",
    "spurious",
    "wrong_edges",
    "wrong_label",
)
CONFIDENT = 0.9
_PLACES_KEPT = 5


class Labelled(NamedTuple):
    text: str
    label: str


@dataclass(frozen=True)
class Mistake:
    """Equal wherever the same words are mistaken in the same way."""

    kind: str
    gold: tuple[Labelled, ...]  # the gold entities that it touches
    predicted: Labelled | None

    def to_json(self) -> dict[str, Any]:
        predicted = self.predicted and self.predicted._asdict()
        return {"gold": [entity._asdict() for entity in self.gold], "predicted": predicted}


class Disagreement(NamedTuple):
    confidence: float
    mistake: Mistake
    place: Place


class Mistakes:
    """Each wrong prediction is one mistake, and so is each gold entity that none touches."""

    def __init__(self) -> None:
        self.counts: Counter[Mistake] = Counter()
        self.places: dict[Mistake, list[Place]] = {}  # the first few of each
        self.confusions: Counter[tuple[str, str]] = Counter()  # wrong labels: gold, predicted
        self._confident: list[Disagreement] = []

    def add(self, prediction: Prediction, number: int) -> None:
        """Add the mistakes in the `number`th document."""
        if not (cases := list(_classify(prediction))):
            return
        places = Places(prediction.gold, number)

        def labelled(mention: Mention) -> Labelled:
            return Labelled(places.of(mention).text, mention.label)

        for kind, gold, predicted in cases:
            found = labelled(predicted) if predicted else None
            mistake = Mistake(kind, tuple(map(labelled, gold)), found)
            place = places.of(predicted or gold[0])
            self.counts[mistake] += 1
            if self.counts[mistake] <= _PLACES_KEPT:
                self.places.setdefault(mistake, []).append(place)
            if predicted and kind == WRONG_LABEL:
                self.confusions[gold[0].label, predicted.label] += 1
            if predicted and predicted.confidence and predicted.confidence >= CONFIDENT:
                self._confident.append(Disagreement(predicted.confidence, mistake, place))

    def commonest(self, kind: str) -> list[tuple[Mistake, int]]:
        return [(mistake, n) for mistake, n in self.counts.most_common() if mistake.kind == kind]

    def total(self, kind: str) -> int:
        return sum(n for mistake, n in self.counts.items() if mistake.kind == kind)

    @property
    def confident(self) -> list[Disagreement]:
        """The wrong predictions with a high confidence, surest first. The gold may be at fault."""
        return sorted(self._confident, key=lambda case: -case.confidence)

    def to_json(self) -> dict[str, Any]:
        def cases(kind: str) -> list[dict[str, Any]]:
            return [
                {**mistake.to_json(), "count": n, "places": list(map(asdict, self.places[mistake]))}
                for mistake, n in self.commonest(kind)
            ]

        return {
            **{kind: {"count": self.total(kind), "cases": cases(kind)} for kind in KINDS},
            "confusions": [
                {"gold": gold, "predicted": predicted, "count": n}
                for (gold, predicted), n in self.confusions.most_common()
            ],
            "confident": [
                {"kind": mistake.kind, **mistake.to_json(), "confidence": p, "place": asdict(place)}
                for p, mistake, place in self.confident
            ],
        }


def _classify(prediction: Prediction) -> Iterator[tuple[str, list[Mention], Mention | None]]:
    expected, found = prediction.expected, prediction.found
    gold_ranges, found_ranges = Ranges.of_mentions(expected), Ranges.of_mentions(found)
    for mention in found:
        gold = [expected[i] for i in gold_ranges.overlapping(mention.start, mention.end)]
        if not gold:
            yield SPURIOUS, gold, mention
        elif mention not in gold:
            has_its_edges = (gold[0].start, gold[0].end) == (mention.start, mention.end)
            yield WRONG_LABEL if has_its_edges else WRONG_EDGES, gold, mention
    for mention in expected:
        if not found_ranges.overlapping(mention.start, mention.end):
            yield MISSED, [mention], None
