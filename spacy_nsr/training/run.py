"""One run of training: evaluating, keeping the best weights, stopping and resuming."""

import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import islice
from numbers import Real
from typing import Any

from spacy.language import Language
from spacy.training import Example
from thinc.api import Model

from ..pipeline import SkipChainRecognizer
from .calibration import calibrate
from .checkpoints import Snapshot
from .development import Development
from .loop import Batch, before_to_disk, take_steps
from .optimizer_state import optimizer_from_arrays, optimizer_to_arrays
from .output import Checkpoint, Output
from .plan import Plan
from .progress import Progress
from .roles import Roles, clear_listeners

_NEARLY_PERFECT = 0.995


@dataclass
class _Curve:
    words: int = 0
    seconds: float = 0.0  # of CPU time in the steps alone
    points: list[dict[str, Any]] = field(default_factory=list)

    def add_point(self, step: int, dev_f: float) -> None:
        cost = {"words": self.words, "seconds": round(self.seconds, 2)}
        self.points.append({"step": step, **cost, "dev_f": round(dev_f, 5)})


class Run:
    """As in spaCy, steps 0, n, 2n and so on are evaluated. A checkpoint comes just before each."""

    def __init__(
        self,
        nlp: Language,
        roles: Roles,
        plan: Plan,
        dev: Development,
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
        self.curve = _Curve()

    def train(self, examples: list[Example], checkpoint: Checkpoint | None) -> dict[str, Any]:
        """Leave the best weights in the pipeline, calibrated, and return their scores."""
        total = self.plan.count_steps(self.nlp, examples)
        batches = self.plan.batches(self.nlp, examples)
        if self.output and checkpoint:
            start = self._resume(self.output, checkpoint, batches)
        else:
            start = 0
            self._save_checkpoint(0)
        clear_listeners(self.recognizer)
        try:
            if getattr(self.recognizer, "is_trained", False) and not self.history:
                # Training may do only harm.
                self._record(-1, 0, 0.0, *self._evaluate())
            self._drive(self.progress.track(batches, total, "Training", "step", start), start)
        finally:  # An interrupt, too, leaves the best weights so far.
            clear_listeners(self.recognizer)
            if self.best:
                self._restore_best(self.best)
                if not self.output:  # What was saved has been calibrated.
                    self._calibrate()
        assert self.best
        return self.best.facts["scores"]

    def _drive(self, batches: Iterator[Batch], start: int) -> None:
        def before_update(steps_taken: int, epoch: int) -> None:
            self._before_update(start + steps_taken, epoch)

        steps = take_steps(self.nlp, self.roles, self.training, batches, before_update)
        frequency = self.training["eval_frequency"]
        step, epoch, loss, reason = start - 1, 0, 0.0, None
        for step, taken in enumerate(steps, start):
            epoch, loss = taken.epoch, loss + taken.loss
            self.curve.words += taken.words
            self.curve.seconds += taken.seconds
            if step % frequency == 0:
                self._judge(step, epoch, loss)
                loss = 0.0
            if reason := self._reason_to_stop(step):
                self.progress.say(f"Stopping: {reason}.")
                break
            if (step + 1) % frequency == 0:
                self._save_checkpoint(step + 1)
        if self.history[-1]["step"] < step:
            self._judge(step, epoch, loss)
        is_last_epoch = epoch + 1 == self.training["max_epochs"]
        if is_last_epoch and not reason and self._improved_at() == step:
            self.progress.say("Still improving at the last epoch: raise training.max_epochs.")
        elif epoch == 0 and step >= start and not (reason or is_last_epoch):
            self.progress.say("Training ended within its first epoch: raise training.max_steps.")

    def _reason_to_stop(self, step: int) -> str | None:
        if not (patience := self.training["patience"]):
            return None
        if step - self._improved_at() >= patience:
            return f"no improvement in {patience:,} steps"
        recent = [self._lowest_score(entry) for entry in self.history[-2:] if entry["step"] > 0]
        # Little data gives a perfect score by luck, so there it must come twice.
        is_perfect = recent[-1:] == [1.0] and not self.dev.is_small
        if is_perfect or (len(recent) == 2 and all(_NEARLY_PERFECT <= x <= 1 for x in recent)):
            return "the development score leaves nothing to gain"
        return None

    def _lowest_score(self, entry: dict[str, Any]) -> float:
        """The lowest of an evaluation's scores that count."""
        keys = [key for key, weight in self.score_weights.items() if weight]
        return min((entry["scores"].get(key, 0.0) for key in keys), default=0.0)

    def _improved_at(self) -> int:
        """The first step that reached the best score."""
        return max(self.history, key=lambda entry: entry["score"])["step"]

    def _before_update(self, step: int, epoch: int) -> None:
        if self.training["before_update"]:
            self.training["before_update"](self.nlp, {"step": step, "epoch": epoch})

    def _judge(self, step: int, epoch: int, loss: float) -> None:
        with self.nlp.use_params(self.optimizer.averages):
            result = self._evaluate()
        self._record(step, epoch, loss, *result)

    def _evaluate(self) -> tuple[float, dict[str, Any]]:
        scores = self.dev.scores()
        weights = {k: w for k, w in self.score_weights.items() if w is not None and k in scores}
        if tables := [key for key in weights if not isinstance(scores[key], Real)]:
            raise ValueError(f"{tables[0]} is no number: set its training.score_weights to null.")
        return sum(scores[key] * weight for key, weight in weights.items()), scores

    def _calibrate(self) -> None:
        # Development data that has no say in the choice of weights may have been trained on.
        if isinstance(self.recognizer, SkipChainRecognizer) and any(self.score_weights.values()):
            calibrate(self.nlp, self.dev.examples, self.roles.recognizer)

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
        self.curve.add_point(step, scores.get("ents_f", 0.0))
        if self.output:
            self.output.save_curve(self.curve.points)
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
        output.save_model(before_to_disk(self.nlp, self.training), self.roles.trained)

    def _save_checkpoint(self, next_step: int) -> None:
        if self.output:
            facts = {
                "next_step": next_step,
                "history": self.history,
                "identity": self.identity,
                "settings": self.plan.settings(),
            }
            state = optimizer_to_arrays(self.optimizer, self._models())
            self.output.save("last", Snapshot(facts, self._weights(), state, asdict(self.curve)))

    def _resume(self, output: Output, checkpoint: Checkpoint, batches: Iterator[Batch]) -> int:
        last, best = checkpoint
        if changes := _changes(last.facts["identity"], self.identity):
            raise ValueError(
                f"Cannot resume the run in {output.folder}: {changes[0][0]} is not the same. "
                f"Give it what it had then, or choose another folder."
            )
        if changes := _changes(last.facts["settings"], self.plan.settings()):
            listed = "; ".join(f"{key} from {old} to {new}" for key, old, new in changes)
            warnings.warn(f"Resuming with changed settings: {listed}.", stacklevel=7)
        start, self.history = last.facts["next_step"], last.facts["history"]
        self.curve = _Curve(**last.curve)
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
