"""Clipping by the norm of a whole model's gradient. thinc's optimizer clips tensor by tensor."""

import math
from typing import Any

from thinc.api import Model, PyTorchShim


def clip_gradient_norm(model: Model, max_norm: float) -> None:
    gradients: list[Any] = []
    for node in model.walk():
        gradients += [node.get_grad(name) for name in node.grad_names]
        for shim in node.shims:
            if isinstance(shim, PyTorchShim) and shim._model is not None:
                gradients += [p.grad for p in shim._model.parameters() if p.grad is not None]
    norm = math.sqrt(sum(float(g.reshape(-1) @ g.reshape(-1)) for g in gradients))
    if norm > max_norm:
        for gradient in gradients:
            gradient *= max_norm / norm
