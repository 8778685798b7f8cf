"""The only part of the package that imports PyTorch: it hands a loss's gradients to autograd."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray


class KernelLoss(torch.autograd.Function):
    """Ties a loss to the scores that it came from, given its gradients."""

    @staticmethod
    def forward(
        ctx: Any, unary: Any, pairwise: Any, loss: float, gradients: Sequence[NDArray[np.float32]]
    ) -> torch.Tensor:
        ctx.gradients = {}
        device, dtype = None, torch.float32  # never half precision, which a sum can overflow
        for index, scores in enumerate((unary, pairwise)):
            if isinstance(scores, torch.Tensor):
                device = scores.device
                dtype = torch.float64 if scores.dtype is torch.float64 else dtype
                ctx.gradients[index] = gradients[index].reshape(scores.shape), device
        return torch.scalar_tensor(loss, dtype=dtype, device=device)

    @staticmethod
    def backward(ctx: Any, d_loss: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("This loss has no second derivative: do not set create_graph=True.")
        # In NumPy, whose calls cost less. Autograd converts the results to the scores' types.
        scale = d_loss.item()
        d_inputs: list[torch.Tensor | None] = [None] * 4
        for index, (gradient, device) in ctx.gradients.items():
            d_inputs[index] = torch.from_numpy(gradient * scale).to(device)
        return tuple(d_inputs)
