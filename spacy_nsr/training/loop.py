"""The loop: taking steps, evaluating, keeping the best weights, stopping and resuming."""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.training import Example
from spacy.training.loop import create_before_to_disk_callback, train_while_improving

from ..pipeline import SkipChainRecognizer
from ..progress import say, with_progress
from .checkpoints import (
    FORMAT,
    Checkpoint,
    Snapshot,
    optimizer_from_arrays,
    optimizer_to_arrays,
)
from .development import Development
from .output import RunFolder
from .plan import Batch, Plan
from .resuming import changes
from .roles import Roles, clear_listeners

_NEARLY_PERFECT = 0.995
_QUICK_SAVE, _SAVES_APART = 1.0, 50  # seconds, and times the length of a slower save


class Step(NamedTuple):
    epoch: int
    loss: float
    words: int
    seconds: float  # of CPU time


def take_steps(
    nlp: Language,
    roles: Roles,
    training: Mapping[str, Any],
    batches: Iterable[Batch],
    before_update: Callable[[int, int], None],
) -> Iterator[Step]:
    """Update on each batch in spaCy's loop, but leave evaluating and stopping to the caller.

    `training` is the resolved [training] block. `before_update` gets the step and the epoch.
    """
    steps = train_while_improving(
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
        folder: RunFolder | None,
        identity: dict[str, Any],
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        """`notes` are what short runs found out before this one. The checkpoint keeps them."""
        self.nlp, self.roles, self.plan, self.dev, self.folder = nlp, roles, plan, dev, folder
        self.facts = {"identity": identity, "settings": plan.settings(), "began_in": FORMAT}
        self.facts |= {"notes": notes} if notes else {}
        self.pipes: dict[str, Any] = {name: nlp.get_pipe(name) for name in roles.trained}
        self.models = [pipe.model for pipe in self.pipes.values()]
        self.recognizer = self.pipes[roles.recognizer]
        self.training = plan.resolve()
        self.optimizer = self.training["optimizer"]
        self.score_weights = plan.score_weights(nlp, roles)
        self.history: list[dict[str, Any]] = []  # Each evaluation's step, score and scores.
        self.best: Snapshot | None = None
        self.curve = _Curve()
        self.loss = 0.0  # since the last evaluation
        self._is_model_stale, self._next_save = False, 0.0

    def train(self, examples: list[Example], checkpoint: Checkpoint | None) -> dict[str, Any]:
        """Leave the best weights in the pipeline, calibrated, and return their scores."""
        total = self.plan.count_steps(self.nlp, examples)
        batches = self.plan.batches(self.nlp, examples)
        start = self._resume(checkpoint, batches) if checkpoint else 0
        if not checkpoint:
            self._share_labels()
            self._save_checkpoint(0)
        clear_listeners(self.recognizer)
        if self.dev.judges:
            say(f"{'Epoch':>5} {'Step':>7} {'Loss':>12} {'P':>6} {'R':>6} {self.dev.measure:>6}")
        try:
            if (
                self.dev.judges
                and getattr(self.recognizer, "is_trained", False)
                and not self.history
            ):
                self._judge(-1, 0)  # Training may do only harm.
            self._take_steps(with_progress(batches, "Training", total, "steps", start), start)
        finally:  # An interrupt, too, leaves the best weights so far.
            clear_listeners(self.recognizer)
            if self.best:
                self._restore_best(self.best)
                if not self.folder:  # What was saved has been calibrated.
                    self._calibrate()
                elif self._is_model_stale:
                    self._save_model(self.folder)
        assert self.best
        self.nlp.meta["performance"] = self.dev.named(self.nlp.meta["performance"])
        return dict(self.best.facts["scores"])

    def _take_steps(self, batches: Iterator[Batch], start: int) -> None:
        def before_update(steps_taken: int, epoch: int) -> None:
            self._before_update(start + steps_taken, epoch)

        steps = take_steps(self.nlp, self.roles, self.training, batches, before_update)
        frequency = self.training["eval_frequency"]
        step, epoch, reason = start - 1, 0, None
        for step, taken in enumerate(steps, start):
            epoch, self.loss = taken.epoch, self.loss + taken.loss
            self.curve.words += taken.words
            self.curve.seconds += taken.seconds
            if step % frequency == 0 and self.dev.judges:
                self._judge(step, epoch)
            if reason := self._reason_to_stop(step):
                say(f"Stopping: {reason}.")
                break
            if (step + 1) % frequency == 0:
                self._save_checkpoint(step + 1)
        if not self.history or self.history[-1]["step"] < step:
            self._judge(step, epoch)
        is_last_epoch = epoch + 1 == self.training["max_epochs"]
        if is_last_epoch and not reason and self._improved_at() == step:
            say("Still improving at the last epoch: raise training.max_epochs.")
        elif epoch == 0 and step >= start and self.dev.judges and not (reason or is_last_epoch):
            say("Training ended within its first epoch: raise training.max_steps.")

    def _before_update(self, step: int, epoch: int) -> None:
        if self.training["before_update"]:
            self.training["before_update"](self.nlp, {"step": step, "epoch": epoch})

    def _reason_to_stop(self, step: int) -> str | None:
        if not (patience := self.training["patience"]) or not self.dev.judges:
            return None
        if step - self._improved_at() >= patience:
            return f"no improvement in {patience:,} steps"
        keys = [key for key, weight in self.score_weights.items() if weight]
        recent = [
            min((entry["scores"].get(key, 0.0) for key in keys), default=0.0)
            for entry in self.history[-2:]
            if entry["step"] > 0 and not self.dev.is_partial
        ]
        # Little data gives a perfect score by luck, so there it must come twice.
        is_perfect = recent[-1:] == [1.0] and not self.dev.is_small
        if is_perfect or (len(recent) == 2 and all(_NEARLY_PERFECT <= x <= 1 for x in recent)):
            return "the development score leaves nothing to gain"
        return None

    def _improved_at(self) -> int:
        """The first step that reached the best score."""
        return max(self.history, key=lambda entry: entry["score"])["step"]

    def _judge(self, step: int, epoch: int) -> None:
        """Evaluate the averaged weights, and keep them if they are the best."""
        loss, self.loss = self.loss, 0.0
        with self.nlp.use_params(self.optimizer.averages):
            has_threshold = bool(getattr(self.recognizer, "min_confidence", 0))
            if has_threshold:  # Then the calibration decides which entities are found.
                self._calibrate()
            score, scores = self._evaluate()
            scores[f"{self.roles.recognizer}_loss"] = loss  # for callbacks, as in `spacy train`
            self.history.append({"step": step, "score": score, "scores": scores})
            self._publish_scores(scores)
            if is_best := self.best is None or score >= self.best.facts["score"]:
                if self.folder and not has_threshold:
                    self._calibrate()
                self.best = Snapshot(self.history[-1], self._weights())
                if self.folder:
                    self.folder.save("best", self.best)
                    self._is_model_stale = True
                    if time.monotonic() >= self._next_save:
                        self._save_model(self.folder)
        self.curve.add_point(step, scores.get("ents_f", 0.0))
        if self.folder:
            self.folder.save_curve(self.curve.points)
        place = f"{epoch:5} {step:7} {loss:12.2f}" if step >= 0 else f"{'Before training':>26}"
        figures = " ".join(f"{100 * scores.get(f'ents_{key}', 0.0):6.2f}" for key in "prf")
        if self.dev.judges:
            say(f"{place} {figures}{'  best' if is_best else ''}")

    def _evaluate(self) -> tuple[float, dict[str, Any]]:
        """The score by which weights are chosen, and the scores that are saved."""
        scores = self.dev.scores([k for k, w in self.score_weights.items() if w is not None])
        weights = {k: w for k, w in self.score_weights.items() if w is not None and k in scores}
        if tables := [key for key in weights if not isinstance(scores[key], Real)]:
            raise ValueError(f"{tables[0]} is no number: set its training.score_weights to null.")
        saved = {k: v for k, v in scores.items() if k in (*self.score_weights, "ents_unannotated")}
        return sum(scores[key] * weight for key, weight in weights.items()), saved

    def _calibrate(self) -> None:
        # Development data that has no say in the choice of weights may have been trained on.
        if isinstance(self.recognizer, SkipChainRecognizer) and any(self.score_weights.values()):
            self.dev.calibrate()

    def _publish_scores(self, scores: dict[str, Any]) -> None:
        """Callbacks read them here. The frozen components' scores still hold, but not the speed."""
        earlier = self.nlp.meta.get("performance", {})
        stale = "speed", "ents_unannotated"
        self.nlp.meta["performance"] = {k: v for k, v in earlier.items() if k not in stale} | scores

    def _weights(self) -> dict[str, bytes]:
        return {name: pipe.to_bytes(exclude=["vocab"]) for name, pipe in self.pipes.items()}

    def _load_weights(self, snapshot: Snapshot) -> None:
        for name, pipe in self.pipes.items():
            pipe.from_bytes(snapshot.weights[name], exclude=["vocab"])
        self._share_labels()

    def _share_labels(self) -> None:
        """With the component's Vocab, and with the scratch one of the Docs."""
        for label in self.recognizer.labels:
            self.recognizer.vocab.strings.add(label)
            self.nlp.vocab.strings.add(label)

    def _restore_best(self, best: Snapshot) -> None:
        self._load_weights(best)
        self._publish_scores(best.facts["scores"])

    def _save_model(self, folder: RunFolder) -> None:
        began = time.monotonic()
        nlp = create_before_to_disk_callback(self.training["before_to_disk"])(self.nlp)
        scores = nlp.meta["performance"]
        nlp.meta["performance"] = self.dev.named(scores)
        folder.save_model(nlp)
        nlp.meta["performance"] = scores
        # A large table of vectors takes seconds to write. The checkpoint always has the best.
        spent, self._is_model_stale = time.monotonic() - began, False
        self._next_save = began + _SAVES_APART * spent * (spent > _QUICK_SAVE)

    def _save_checkpoint(self, next_step: int) -> None:
        if self.folder:
            facts = self.facts | {
                "next_step": next_step,
                "history": self.history,
                "loss": self.loss,
            }
            state = optimizer_to_arrays(self.optimizer, self.models)
            self.folder.save("last", Snapshot(facts, self._weights(), state, asdict(self.curve)))

    def _resume(self, checkpoint: Checkpoint, batches: Iterator[Batch]) -> int:
        last, self.best = checkpoint.last, checkpoint.best
        if changed := changes(checkpoint.settings, self.plan.settings()):
            listed = "; ".join(f"{key} from {old} to {new}" for key, old, new in changed)
            warnings.warn(f"Resuming with changed settings: {listed}.", stacklevel=4)
        start, self.history, self.loss = (last.facts[k] for k in ("next_step", "history", "loss"))
        self.facts["began_in"], self.curve = last.facts["began_in"], _Curve(**last.curve)
        say(f"Resuming at step {start:,}.")

        # Schedules and callbacks cannot be saved, so take them through the same steps again.
        evaluated = {entry["step"]: entry["scores"] for entry in self.history}
        self._publish_scores(evaluated.get(-1, {}))
        for step, (epoch, _) in enumerate(islice(batches, start)):
            self._before_update(step, epoch)
            self.optimizer.step_schedules()
            if not isinstance(self.training["dropout"], float):
                next(self.training["dropout"])
            self._publish_scores(evaluated.get(step, {}))

        if self.best and self.folder:  # The kill may have come between checkpoint and model.
            self._restore_best(self.best)
            self._save_model(self.folder)
            self._publish_scores(self.history[-1]["scores"] if self.history else {})
        self._load_weights(last)
        optimizer_from_arrays(self.optimizer, self.models, last.optimizer)
        return start
