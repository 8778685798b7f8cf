"""The scores of Examples: what training, `spacy evaluate` and meta.json show."""

import warnings
from collections.abc import Callable, Collection, Iterable
from typing import Any

from spacy.training import Example
from spacy.util import registry

from .labels import LabelChoice
from .predictions import Prediction
from .scores import Scores


def score(
    examples: Iterable[Example], own: Collection[str] = (), only: Collection[str] | None = None
) -> Scores:
    """Score Examples whose predicted Docs have their entities, by the rule of `evaluate`.

    own: The recognizer's labels. Any others that the data lacks are then not scored.
    only: Score just these labels.
    """
    examples = list(examples)
    choice = LabelChoice(labels=only).without_foreign(own, (eg.reference for eg in examples))
    return Scores(Prediction(eg.reference, eg.predicted, choice) for eg in examples)


def score_entities(
    examples: Iterable[Example], *, labels: Collection[str] = (), **kwargs: Any
) -> dict[str, Any]:
    scores = score(examples, own=labels)  # spaCy passes the component's labels.
    if scores.caveat:
        warnings.warn(scores.caveat, stacklevel=1)
    return scores.to_spacy()


@registry.scorers("spacy_nsr.Scorer.v1")
def make_scorer() -> Callable[..., dict[str, Any]]:
    """The `ents_*` scores, under the keys of spaCy's `ner`."""
    return score_entities
