"""Precision, recall and F1 as conlleval defines them, for training and for every command."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .mentions import Mention
from .predictions import Prediction
from .reliability import Reliability, reliability

MOST_UNKNOWN = 0.02  # the share of unknown tokens in data that still counts as fully annotated
_Z, _TAILS = 1.959964, (2.5, 97.5)  # of a 95% interval
_BATCH_DRAWS = 1_000_000  # Bounds memory: the documents drawn at once, over all resamples.


@dataclass
class Counts:
    """Numbers of entities. As in conlleval, a ratio with nothing to count is 0."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    def add(self, other: "Counts") -> None:
        self.correct += other.correct
        self.predicted += other.predicted
        self.gold += other.gold

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return float(f1_of(as_table([self])[0]))

    def to_json(self) -> dict[str, float]:
        return {"p": self.precision, "r": self.recall, "f": self.f1, **asdict(self)}


class Scores:
    """The counts of one pipeline, gathered a document at a time. No Doc is kept."""

    def __init__(self, predictions: Iterable[Prediction]):
        self.overall = Counts()
        self.per_document: list[Counts] = []
        self.per_type: dict[str, Counts] = defaultdict(Counts)
        self.n_tokens = self.n_unknown_tokens = self.n_ignored = self.n_lost = 0
        # A Doc with no annotation at all adds nothing to the scores, and so does not bias them.
        self._n_annotated = self._n_open = 0  # the tokens of the other Docs, and the unknown ones
        self._confidences: list[float] = []
        self._correct: list[bool] = []
        for prediction in predictions:
            self._add(prediction)
        self.per_type = dict(sorted(self.per_type.items()))

    def _add(self, prediction: Prediction) -> None:
        self.per_document.append(Counts())
        for mention, counts in count_each(prediction):
            for total in self.overall, self.per_document[-1], self.per_type[mention.label]:
                total.add(counts)
            if mention.confidence is not None and counts.predicted:
                self._confidences.append(mention.confidence)
                self._correct.append(bool(counts.correct))
        self.n_tokens += len(prediction.gold)
        self.n_unknown_tokens += prediction.judge.n_unknown_tokens
        self.n_ignored += len(prediction.ignored)
        self.n_lost += len(prediction.judge.lost)
        if prediction.judge.is_annotated:
            self._n_annotated += len(prediction.gold)
            self._n_open += prediction.judge.n_unknown_tokens

    @property
    def reliability(self) -> Reliability | None:
        """None where the pipeline gives no confidences."""
        return reliability(self._confidences, self._correct) if self._confidences else None

    @property
    def is_annotated(self) -> bool:
        return bool(self._n_annotated)

    @property
    def is_partial(self) -> bool:
        """Whether so much is left open that the scores are no measure of the pipeline."""
        return self._n_open > MOST_UNKNOWN * self._n_annotated

    @property
    def caveat(self) -> str | None:
        """What must be said wherever these scores are shown, if anything."""
        if not self.is_partial:
            return None
        return (
            f"The gold data leaves {self._n_open:,} of {self._n_annotated:,} tokens without "
            "annotation, so the scores are agreement with what it marks. The F1 on whole texts "
            "may be far lower; to measure it, label some documents in full."
        )

    def to_spacy(self) -> dict[str, Any]:
        """Under the keys of spaCy's `ner`, and like its scores None without annotation."""
        if not self.is_annotated:
            return dict.fromkeys(["ents_p", "ents_r", "ents_f", "ents_per_type"])
        overall, *per_type = (
            {"p": counts.precision, "r": counts.recall, "f": counts.f1}
            for counts in (self.overall, *self.per_type.values())
        )
        scores: dict[str, Any] = {f"ents_{key}": value for key, value in overall.items()}
        scores["ents_per_type"] = dict(zip(self.per_type, per_type, strict=True))
        if self.is_partial:
            scores["ents_unannotated"] = self._n_open / self._n_annotated
        return scores


def count_each(prediction: Prediction) -> Iterator[tuple[Mention, Counts]]:
    """Each found or missed entity, with what it adds to the counts."""
    missed = set(prediction.expected).difference(prediction.found)
    for mention in prediction.found:
        right = int(bool(prediction.judge(mention)))
        yield mention, Counts(right, 1, right)
    yield from ((mention, Counts(gold=1)) for mention in missed)


def as_table(counts: Sequence[Counts]) -> np.ndarray:
    """A row for each: the right entities, and the predicted and the gold ones together."""
    return np.array([(c.correct, c.predicted + c.gold) for c in counts], dtype=float).reshape(-1, 2)


def f1_of(rows: np.ndarray) -> np.ndarray:
    return 2 * rows[..., 0] / np.maximum(rows[..., 1], 1)


def f1_interval(per_document: Sequence[Counts]) -> tuple[float, float]:
    """A 95% interval that covers both a bootstrap over documents and Wilson's over entities.

    The first alone is far too narrow for a few documents, and has no width for a perfect score.
    """
    table = as_table(per_document)
    right, total = table.sum(0)
    n = max(total - right, 1)  # the entities that are right, wrong or missed
    spread = _Z * np.sqrt(right * (n - right) / n + _Z**2 / 4)
    shares = (right + _Z**2 / 2 + np.array([-spread, spread])) / (n + _Z**2)
    bounds = list(np.clip(2 * shares / (1 + shares), 0, 1))
    if len(table) > 1:
        rng = np.random.default_rng(0)
        bounds += bootstrap(lambda weights: f1_of(weights @ table), len(table), 1000, rng)
    return float(min(bounds)), float(max(bounds))


def bootstrap(
    statistic: Callable[[np.ndarray], np.ndarray],
    n_docs: int,
    resamples: int,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """The 95% percentile interval of a statistic of how often each document is drawn."""
    even = np.full(n_docs, 1 / n_docs)
    draws = (rng.multinomial(n_docs, even, len(batch)) for batch in batches(resamples, n_docs))
    low, high = np.percentile(np.concatenate([statistic(weights) for weights in draws]), _TAILS)
    return float(low), float(high)


def batches(resamples: int, n_docs: int) -> Iterator[np.ndarray]:
    size = max(_BATCH_DRAWS // n_docs, 1)
    return (np.arange(i, min(i + size, resamples)) for i in range(0, resamples, size))
