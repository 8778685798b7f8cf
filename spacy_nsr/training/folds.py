"""Cross-validation, by which little data is scored and calibrated, and then all trained on."""

import random
from collections.abc import Collection
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.training import Example

from ..corpus.examples import make_examples
from ..progress import say
from .calibration import fit_logistic, judged_evidence
from .data import prepare
from .development import Development, describe_score, warn_if_useless
from .plan import Plan
from .roles import Roles
from .supervision import Supervision
from .trials import Trials

_MOST_TOKENS = 20_000  # With more, a tenth is enough to hold out, and no great loss.
_FOLDS, _STOPS, _FEWEST_PIECES, _SHORTEST_PIECE = 4, 3, 12, 30
# Of F1, and about the error of a score on so little data. The last weights have had the whole
# schedule, so earlier ones must be clearly better.
_WORTH_STOPPING = 0.03


def suits_folds(data: Supervision, plan: Plan) -> bool:
    is_little = data.dev is None and sum(map(len, data.train)) <= _MOST_TOKENS
    has_steps = plan.training["max_steps"] and plan.training["max_epochs"] <= 0
    return bool(is_little and data.is_all_gold and has_steps)


def _in_pieces(nlp: Language, examples: list[Example]) -> list[Example]:
    """The examples, cut between sentences if they are too few to deal out."""
    if sum(bool(example.reference.ents) for example in examples) >= _FEWEST_PIECES:
        return examples
    length = max(sum(map(len, examples)) // (2 * _FEWEST_PIECES), _SHORTEST_PIECE)
    return list(make_examples(nlp, examples, max_length=length))


def cross_validate(trials: Trials, examples: list[Example]) -> dict[str, Any]:
    """Plain values: the best number of steps, and the scores and calibration that it gives."""
    nlp, roles, examples = trials.nlp, trials.roles, _in_pieces(trials.nlp, examples)
    examples = random.Random(0).sample(examples, len(examples))
    examples.sort(key=lambda example: bool(example.reference.ents))
    n_folds = min(_FOLDS, sum(bool(example.reference.ents) for example in examples))
    if n_folds < 2:
        raise ValueError(
            "There is too little training data to hold some out for development. Give "
            "development data; for a toy run, the training data itself will do."
        )
    say(f"No development data: scoring by cross-validation in {n_folds} folds.")
    steps = trials.plan.training["max_steps"]
    n_stops = 1 if trials.plan.is_overridden("training.max_steps") else _STOPS
    stops = [steps * k // n_stops for k in range(1, n_stops + 1)]
    outcomes: dict[int, tuple[list, list, list]] = {stop: ([], [], []) for stop in stops}
    for fold in range(n_folds):
        rest = [example for i, example in enumerate(examples) if i % n_folds != fold]
        held_out = prepare(nlp, roles, trials.plan, [], examples[fold::n_folds])[1]
        development = Development(nlp, roles, held_out)
        for stop in trials.run(f"Fold {fold + 1} of {n_folds}", rest, stops):
            results: Any = development.predict(), *judged_evidence(nlp, held_out, roles.recognizer)
            for pooled, result in zip(outcomes[stop], results, strict=True):
                pooled += result
    scores = {stop: development.score(outcomes[stop][0]) for stop in stops}
    best = max(stops, key=lambda stop: scores[stop].overall.f1 + _WORTH_STOPPING * (stop == steps))
    _, evidence, right = outcomes[best]
    return {
        "steps": best,
        "scores": scores[best].to_spacy(),
        "summary": describe_score(scores[best], "in cross-validation", is_gold=True),
        "calibration": fit_logistic(np.array(evidence), np.array(right)) if right else None,
    }


class CrossValidated(Development):
    """In the place of development data, when all the data is trained on. It chooses no weights."""

    judges = False

    def __init__(
        self, nlp: Language, roles: Roles, examples: list[Example], outcome: dict[str, Any]
    ) -> None:
        super().__init__(nlp, roles, examples)
        self._outcome = outcome

    def scores(self, wanted: Collection[str]) -> dict[str, Any]:
        return dict(self._outcome["scores"])

    def calibrate(self) -> None:
        pipe: Any = self.nlp.get_pipe(self.roles.recognizer)
        pipe.learnt = pipe.learnt.with_calibration(self._outcome["calibration"])

    def conclude(self) -> None:
        self.check_plain_strings(self.score(self.predict()))
        say(f"Trained on all the data: {self._outcome['summary']}")
        warn_if_useless(self._outcome["scores"]["ents_f"])
