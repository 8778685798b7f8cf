"""The scores that training and `spacy evaluate` show."""

from collections.abc import Callable, Iterable
from typing import Any

from spacy.scorer import get_ner_prf
from spacy.training import Example
from spacy.util import registry


def score_entities(examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
    return get_ner_prf(examples)


@registry.scorers("spacy_nsr.Scorer.v1")
def make_scorer() -> Callable[..., dict[str, Any]]:
    """The `ents_*` scores, as spaCy's `ner` reports them."""
    return score_entities
