"""Fitting the confidence to held-out data."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.training import Example
from spacy.util import minibatch, registry, resolve_dot_names

from ..corpus.examples import unlabelled_copy
from ..corpus.traces import without_traces
from ..evaluation import make_judge
from ..pipeline import SkipChainRecognizer
from ..pipeline.component import CALIBRATE_CALLBACK
from ..pipeline.span_groups import with_group_as_gold

_RIDGE = 1.0


def calibrate(nlp: Language, examples: Iterable[Example], name: str) -> None:
    """Fit the named component's confidence to how often its entities in `examples` are right.

    It stays uncalibrated if it finds no entity there.
    """
    pipe: Any = nlp.get_pipe(name)
    pipe.learnt = pipe.learnt.with_calibration(None)
    evidence, right = judged_evidence(nlp, examples, name)
    if right:
        calibration = fit_logistic(np.array(evidence), np.array(right))
        pipe.learnt = pipe.learnt.with_calibration(calibration)


def judged_evidence(
    nlp: Language, examples: Iterable[Example], name: str
) -> tuple[list[np.ndarray], list[bool]]:
    """For each entity that the named component finds, its evidence and whether it is right."""
    pipe: Any = nlp.get_pipe(name)
    not_upstream = nlp.component_names[nlp.component_names.index(name) :]
    evidence, right = [], []
    for batch in minibatch(examples, nlp.batch_size):
        batch = with_group_as_gold(batch, pipe.spans_key)
        inputs = [unlabelled_copy(example.predicted, nlp.vocab) for example in batch]
        docs = list(nlp.pipe(inputs, disable=not_upstream))
        pairs = zip(docs, batch, strict=True)
        judges = [make_judge(Example(doc, example.reference)) for doc, example in pairs]
        for position, start, end, label, row in zip(*pipe.tagger.search(docs)[:-1], strict=True):
            if (verdict := judges[position](start, end, pipe.labels[label])) is not None:
                evidence.append(row)
                right.append(verdict)
    return evidence, right


def fit_logistic(
    evidence: np.ndarray, right: np.ndarray, earlier: Sequence[float] | None = None
) -> list[float]:
    """The weights and bias of a logistic model in which more evidence never lowers the odds."""
    from scipy.optimize import minimize  # Tagging must not need SciPy.
    from scipy.special import expit

    inputs = np.column_stack([evidence, np.ones(len(right))])
    # Where the data has few mistakes to learn from, stay near an earlier fit, or else near the
    # mean of the evidence.
    prior = np.append(np.full(evidence.shape[1], 1 / evidence.shape[1]), 0)
    prior = np.array(earlier) if earlier else prior

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, pull = inputs @ weights, weights - prior
        loss = (np.logaddexp(0, logits) - right * logits).sum() + _RIDGE * (pull @ pull) / 2
        return loss, inputs.T @ (expit(logits) - right) + _RIDGE * pull

    bounds = [(0, None)] * evidence.shape[1] + [(None, None)]
    return minimize(loss_and_gradient, prior, jac=True, bounds=bounds).x.tolist()


def _ready_to_save(nlp: Language) -> Language:
    config = nlp.config.interpolate()
    (corpus,) = resolve_dot_names(config, [config["training"]["dev_corpus"]])
    for name, pipe in nlp.pipeline:
        is_frozen = name in config["training"]["frozen_components"]
        if isinstance(pipe, SkipChainRecognizer) and pipe.is_trained and not is_frozen:
            calibrate(nlp, corpus(nlp), name)
    return without_traces(nlp)


@registry.callbacks(CALIBRATE_CALLBACK)
def make_calibrate() -> Callable[[Language], Language]:
    """For [training.before_to_disk]: calibrate on the development corpus before each save, and
    leave the words and the paths of the data out of what is saved.
    """
    return _ready_to_save
