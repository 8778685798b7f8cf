"""Short runs that leave the component as it was, made to learn something about the data."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from spacy.language import Language
from spacy.training import Example

from ..progress import with_progress
from .data import prepare, swapped_copies
from .loop import take_steps
from .plan import Plan
from .roles import Roles, clear_listeners


@dataclass(frozen=True)
class Trials:
    nlp: Language
    roles: Roles
    plan: Plan

    @property
    def pipe(self) -> Any:
        return self.nlp.get_pipe(self.roles.recognizer)

    def run(self, title: str, examples: list[Example], stops: list[int]) -> Iterator[int]:
        """Train up to the last of these steps. At each, the pipeline has the averaged weights."""
        nlp, plan = self.nlp, self.plan.with_steps(stops[-1])
        examples, _ = prepare(nlp, self.roles, plan, examples + swapped_copies(plan, examples), [])
        training = plan.resolve()
        batches = with_progress(plan.batches(nlp, examples), title, stops[-1] + 1, "steps")
        with self._restoring():
            for step, _ in enumerate(
                take_steps(nlp, self.roles, training, batches, lambda *_: None)
            ):
                if step in stops:
                    clear_listeners(self.pipe)
                    with nlp.use_params(training["optimizer"].averages):
                        yield step

    @contextmanager
    def _restoring(self) -> Iterator[None]:
        pipes: list[Any] = [self.nlp.get_pipe(name) for name in self.roles.trained]
        saved = [pipe.to_bytes(exclude=["vocab"]) for pipe in pipes]
        try:
            yield
        finally:
            for pipe, weights in zip(pipes, saved, strict=True):
                pipe.from_bytes(weights, exclude=["vocab"])
