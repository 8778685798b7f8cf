"""One run of spaCy's training loop: keeping the best weights, checkpointing and resuming."""

import sys
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from spacy.language import Language
from spacy.training import Example
from spacy.training.loop import (
    create_before_to_disk_callback,
    create_evaluation_callback,
    train_while_improving,
)
from thinc.api import Model

from ..pipeline.confidence import UncalibratedWarning
from .calibration import calibrate
from .checkpoints import Snapshot
from .optimizer_state import optimizer_from_arrays, optimizer_to_arrays
from .output import Output
from .plan import Batch, Plan
from .progress import Progress
from .roles import Roles, clear_listeners


class Run:
    """`train_while_improving` updates and evaluates, counting from the step where it was started.

    So a checkpoint is taken just before a step that evaluates, and a resumed run keeps the same
    rhythm. Patience and the best score are followed here, since they outlast a process.
    """

    def __init__(
        self,
        nlp: Language,
        roles: Roles,
        plan: Plan,
        dev: list[Example],
        output: Output | None,
        identity: dict[str, Any],
        progress: Progress,
    ) -> None:
        self.nlp, self.roles, self.plan, self.dev = nlp, roles, plan, dev
        self.output, self.identity, self.progress = output, identity, progress
        self.pipes: dict[str, Any] = {name: nlp.get_pipe(name) for name in roles.trained}
        self.recognizer = self.pipes[roles.recognizer]
        self.training = plan.resolve()
        self.optimizer = self.training["optimizer"]
        self.score_weights = plan.score_weights(nlp, roles)
        self.history: list[dict[str, Any]] = []  # Each evaluation's step, score and scores.
        self.best: Snapshot | None = None

    def train(self, examples: list[Example]) -> dict[str, Any]:
        """Leave the best weights in the pipeline, calibrated, and return their scores."""
        total = self.plan.count_steps(self.nlp, examples)
        batches = self.plan.batches(self.nlp, examples)
        if self.output and self.output.resumes:
            start = self._resume(self.output, batches)
        else:
            start = 0
            self._save_checkpoint(0)
        clear_listeners(self.recognizer)
        try:
            if self.recognizer.is_trained and not self.history:  # Training may do only harm.
                self._record(-1, 0, 0.0, *self._evaluate())
            self._drive(self.progress.track(batches, total, "Training", "step", start), start)
        finally:  # An interrupt, too, leaves the best weights so far.
            clear_listeners(self.recognizer)
            if self.best:
                self._restore_best(self.best)
                if not self.output:  # What was saved has been calibrated.
                    self._calibrate()
        assert self.best
        scores = self.best.facts["scores"]
        self.progress.say(f"Kept the best weights: F1 {100 * scores.get('ents_f', 0):.2f} on dev.")
        return scores

    def _drive(self, batches: Iterator[Batch], start: int) -> None:
        frequency, patience = self.training["eval_frequency"], self.training["patience"]
        steps = train_while_improving(
            self.nlp,
            self.optimizer,
            batches,
            self._evaluate,
            dropout=self.training["dropout"],
            eval_frequency=frequency,
            accumulate_gradient=self.training["accumulate_gradient"],
            patience=0,
            max_steps=0,
            exclude=[name for name in self.nlp.pipe_names if name not in self.pipes],
            annotating_components=self.roles.annotating,
            before_update=lambda _, at: self._before_update(start + at["step"], at["epoch"]),
        )
        step, epoch, loss = start - 1, 0, 0.0
        for _, info, is_best in steps:
            step, epoch = start + info["step"], info["epoch"]
            loss = float(info["losses"].get(self.roles.recognizer, 0.0))
            if is_best is not None:
                self._record(step, epoch, loss, info["score"], info["other_scores"])
            if patience and step - self._improved_at() >= patience:
                self.progress.say(f"Stopping: no improvement in {patience:,} steps.")
                break
            if (info["step"] + 1) % frequency == 0:
                self._save_checkpoint(step + 1)
        if self.history[-1]["step"] < step:  # spaCy would leave the last steps unjudged.
            with self.nlp.use_params(self.optimizer.averages):
                result = self._evaluate()
            self._record(step, epoch, loss, *result)
        if epoch + 1 == self.training["max_epochs"] and self._improved_at() == step:
            self.progress.say("Still improving at the last epoch: raise training.max_epochs.")

    def _improved_at(self) -> int:
        """The first step that reached the best score."""
        return max(self.history, key=lambda entry: entry["score"])["step"]

    def _before_update(self, step: int, epoch: int) -> None:
        if self.training["before_update"]:
            self.training["before_update"](self.nlp, {"step": step, "epoch": epoch})

    def _evaluate(self) -> tuple[float, dict[str, Any]]:
        # spaCy tokenises each text once more, only to time it, and would refuse a long one.
        max_length, self.nlp.max_length = self.nlp.max_length, sys.maxsize
        evaluate = create_evaluation_callback(self.nlp, lambda _: self.dev, self.score_weights)
        try:
            with self.nlp.select_pipes(enable=self.roles.live), warnings.catch_warnings():
                warnings.simplefilter("ignore", UncalibratedWarning)  # The kept weights will be.
                return evaluate()
        finally:
            self.nlp.max_length = max_length

    def _calibrate(self) -> None:
        calibrate(self.nlp, self.dev, self.roles.recognizer)

    def _record(
        self, step: int, epoch: int, loss: float, score: float, scores: dict[str, Any]
    ) -> None:
        scores = {key: value for key, value in scores.items() if key in self.score_weights}
        self.history.append({"step": step, "score": score, "scores": scores})
        self._publish_scores(scores)
        is_best = self.best is None or score >= self.best.facts["score"]
        if is_best:
            with self.nlp.use_params(self.optimizer.averages):
                if self.output:
                    self._calibrate()
                self.best = Snapshot(self.history[-1], self._weights())
                if self.output:
                    self.output.save("best", self.best)
                    self._save_model(self.output)
        self.progress.evaluation(step, epoch, loss, scores, is_best)

    def _publish_scores(self, scores: dict[str, Any]) -> None:
        """Callbacks read them here. The frozen components' scores still hold, but not the speed."""
        earlier = self.nlp.meta.get("performance", {})
        self.nlp.meta["performance"] = {k: v for k, v in earlier.items() if k != "speed"} | scores

    def _weights(self) -> dict[str, bytes]:
        return {name: pipe.to_bytes(exclude=["vocab"]) for name, pipe in self.pipes.items()}

    def _load_weights(self, snapshot: Snapshot) -> None:
        for name, pipe in self.pipes.items():
            pipe.from_bytes(snapshot.weights[name], exclude=["vocab"])

    def _restore_best(self, best: Snapshot) -> None:
        self._load_weights(best)
        self._publish_scores(best.facts["scores"])

    def _models(self) -> list[Model]:
        return [pipe.model for pipe in self.pipes.values()]

    def _save_model(self, output: Output) -> None:
        before_to_disk = create_before_to_disk_callback(self.training["before_to_disk"])
        output.save_model(before_to_disk(self.nlp), self.roles.trained)

    def _save_checkpoint(self, next_step: int) -> None:
        if self.output:
            facts = {
                "next_step": next_step,
                "history": self.history,
                "identity": self.identity,
                "settings": self.plan.settings(),
            }
            state = optimizer_to_arrays(self.optimizer, self._models())
            self.output.save("last", Snapshot(facts, self._weights(), state))

    def _resume(self, output: Output, batches: Iterator[Batch]) -> int:
        last, best = output.load_checkpoint()
        if changes := _changes(last.facts["identity"], self.identity):
            raise ValueError(
                f"Cannot resume the run in {output.folder}: {changes[0][0]} is not the same. "
                f"Give it what it had then, or choose another folder."
            )
        if changes := _changes(last.facts["settings"], self.plan.settings()):
            listed = "; ".join(f"{key} from {old} to {new}" for key, old, new in changes)
            warnings.warn(f"Resuming with changed settings: {listed}.", stacklevel=4)
        start, self.history = last.facts["next_step"], last.facts["history"]
        self.progress.say(f"Resuming at step {start:,}.")

        # Schedules and callbacks cannot be saved, so take them through the same steps again.
        evaluated = {entry["step"]: entry["scores"] for entry in self.history}
        self._publish_scores(evaluated.get(-1, {}))
        for step, (epoch, _) in enumerate(islice(batches, start)):
            self._before_update(step, epoch)
            self.optimizer.step_schedules()
            if not isinstance(self.training["dropout"], float):
                next(self.training["dropout"])
            self._publish_scores(evaluated.get(step, {}))

        self.best = best
        if self.best:  # The kill may have come between the checkpoint and the model.
            self._restore_best(self.best)
            self._save_model(output)
            self._publish_scores(self.history[-1]["scores"] if self.history else {})
        self._load_weights(last)
        optimizer_from_arrays(self.optimizer, self._models(), last.optimizer)
        return start


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[tuple[str, Any, Any]]:
    return [(k, old.get(k), new.get(k)) for k in old | new if old.get(k) != new.get(k)]
