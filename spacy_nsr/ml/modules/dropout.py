"""Dropout with a mask that is cheaper to draw on a CPU than PyTorch's own."""

import torch
from torch import Tensor


def drop(inputs: Tensor, rate: float) -> Tensor:
    """Zero each value with probability `rate`, rounded to 1/256, and rescale the others."""
    threshold = min(round(256 * rate), 255)
    if not threshold:
        return inputs
    # One 64-bit draw decides eight values.
    draws = inputs.new_empty(inputs.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
    levels = draws.view(torch.uint8)[: inputs.numel()].view(inputs.shape).to(inputs.dtype)
    return inputs * levels.ge_(threshold).mul_(256 / (256 - threshold))
