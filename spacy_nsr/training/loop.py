"""spaCy's training loop. It is no part of spaCy's public API, so only this file touches it."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.training import Example, loop

from .roles import Roles

Batch = tuple[int, list[Example]]  # with its epoch


class Step(NamedTuple):
    epoch: int
    loss: float
    words: int
    seconds: float  # of CPU time


def shuffled_batches(
    nlp: Language, examples: list[Example], batcher: Callable, max_epochs: int
) -> Iterator[Batch]:
    return loop.create_train_batches(nlp, lambda _: examples, batcher, max_epochs)


def take_steps(
    nlp: Language,
    roles: Roles,
    training: Mapping[str, Any],
    batches: Iterable[Batch],
    before_update: Callable[[int, int], None],
) -> Iterator[Step]:
    """Update on each batch. Evaluating and stopping are left to the caller, who can resume them.

    `training` is the resolved [training] block. `before_update` gets the step and the epoch.
    """
    steps = loop.train_while_improving(
        nlp,
        training["optimizer"],
        batches,
        lambda: (0.0, {}),
        dropout=training["dropout"],
        eval_frequency=sys.maxsize,
        accumulate_gradient=training["accumulate_gradient"],
        patience=0,
        max_steps=0,
        exclude=[name for name in nlp.pipe_names if name not in roles.trained],
        annotating_components=roles.annotating,
        before_update=lambda _, at: before_update(at["step"], at["epoch"]),
    )
    began = time.process_time()
    for batch, info, _ in steps:
        loss = float(info["losses"].pop(roles.recognizer, 0.0))
        yield Step(info["epoch"], loss, sum(map(len, batch)), time.process_time() - began)
        began = time.process_time()


def before_to_disk(nlp: Language, training: Mapping[str, Any]) -> Language:
    return loop.create_before_to_disk_callback(training["before_to_disk"])(nlp)
