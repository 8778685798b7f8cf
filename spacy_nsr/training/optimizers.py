"""What the papers train with and thinc lacks: momentum, and a rate that falls on a plateau."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import Optimizer
from thinc.backends import get_array_ops

from ..pipeline import SkipChainRecognizer
from ..settings import check_int, check_number, refuse


class MomentumSGD(Optimizer):
    """velocity = momentum * velocity + gradient, then a plain step along it, as in PyTorch."""

    def __init__(self, learn_rate: Any, momentum: float, use_averages: bool) -> None:
        super().__init__(
            learn_rate, L2=0.0, beta1=0.0, beta2=0.0, grad_clip=0.0, use_averages=use_averages
        )
        self.momentum = momentum

    def __call__(self, key: Any, weights: Any, gradient: Any, *, lr_scale: float = 1.0) -> Any:
        import torch

        ops = get_array_ops(weights)
        self.nr_update[key] += 1
        if key not in self.mom1:
            self.mom1[key] = ops.xp.zeros_like(weights)
        # In place and in three passes, since a table of tuned words is far larger than the cache.
        # The tensors stay on the arrays' device: on PyTorch's default one they might be copies.
        parameter, velocity, d_parameter = map(
            torch.from_dlpack, (weights, self.mom1[key], gradient)
        )
        torch.add(d_parameter, velocity, alpha=self.momentum, out=velocity)
        parameter.sub_(velocity, alpha=lr_scale * self.learn_rate)
        d_parameter.zero_()
        if self.averages is not None:
            if key not in self.averages:
                self.averages[key] = ops.xp.zeros_like(weights)
            ops.update_averages(self.averages[key], weights, self.nr_update[key])
        return weights, gradient


@registry.optimizers("spacy_nsr.MomentumSGD.v1")
def make_momentum_sgd(
    learn_rate: float | Iterable[float] = 0.015, momentum: float = 0.9, use_averages: bool = False
) -> Optimizer:
    check_number("momentum", momentum, maximum=1)
    return MomentumSGD(learn_rate, momentum, use_averages)


@dataclass
class ReduceOnPlateau:
    """A callback, since thinc's schedules are not told the scores."""

    factor: float
    patience: int
    watch: str
    scale: float = 1.0
    best: float = -math.inf
    stale: int = 0

    def __call__(self, nlp: Language, at: dict[str, Any]) -> None:
        # spaCy evaluates after steps 0, n, 2n and so on.
        if at["step"] and (at["step"] - 1) % nlp.config["training"]["eval_frequency"] == 0:
            if self.watch not in (scores := nlp.meta["performance"]):
                refuse("watch", self.watch, f"one of {', '.join(scores)}")
            score = scores[self.watch] or 0.0
            if self.watch.endswith("_loss"):  # That of step 0 is one batch's, and sets no mark.
                score = -score if at["step"] > 1 else -math.inf
            self.stale = 0 if score > self.best else self.stale + 1
            self.best = max(self.best, score)
            if self.stale > self.patience:
                self.scale, self.stale = self.scale * self.factor, 0
        for _, pipe in nlp.pipeline:
            if isinstance(pipe, SkipChainRecognizer):
                pipe.scale_next_step(self.scale)


@registry.callbacks("spacy_nsr.ReduceOnPlateau.v1")
def make_reduce_on_plateau(
    factor: float = 0.5, patience: int = 3, watch: str = "ents_f"
) -> Callable[[Language, dict[str, Any]], None]:
    """For [training.before_update]: multiply the component's learning rate by `factor` whenever
    more than `patience` evaluations in a row have not improved on the best value of `watch`: a
    score, or a component's training loss, such as "nsr_ner_loss".
    """
    check_number("factor", factor, maximum=1, zero=False)
    check_int("patience", patience, minimum=0)
    return ReduceOnPlateau(factor, patience, watch)
