"""The network's operations, on tensors or on NumPy arrays.

On one short sentence, calling PyTorch costs more than the arithmetic. So the thinc layers hand
modules NumPy arrays when they predict a few rows on the CPU, and tensors otherwise.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...crf.native import kernels

Array = Any  # a tensor or a NumPy array: the same kind throughout one pass

# Above this, PyTorch and its BLAS are the faster.
_FEW_ROWS = 48
_EPSILON = 1e-5


def suits_numpy(module: Any, device: torch.device, n_rows: int) -> bool:
    """Whether to predict from NumPy arrays."""
    return module.reads_numpy and n_rows <= _FEW_ROWS and device.type == "cpu"


def like(array: Array, weight: Tensor) -> Array:
    """`weight` as the kind of array that `array` is. NumPy's needs gradients switched off."""
    return weight.numpy() if isinstance(array, np.ndarray) else weight


def rows(table: Array, indices: Array) -> Array:
    if isinstance(indices, np.ndarray):
        return (table if isinstance(table, np.ndarray) else like(indices, table))[indices]
    return functional.embedding(indices, table)


def join(parts: Sequence[Array], axis: int = -1) -> Array:
    if len(parts) == 1:
        return parts[0]
    is_numpy = isinstance(parts[0], np.ndarray)
    return np.concatenate(parts, axis) if is_numpy else torch.cat(list(parts), axis)


def copies(array: Array, n: int) -> Array:
    """[*shape] -> [n, *shape]."""
    return (
        array[None].repeat(n, 0) if isinstance(array, np.ndarray) else array.expand(n, *array.shape)
    )


def linear(inputs: Array, weight: Array, bias: Array) -> Array:
    """Inputs [..., width], weight [*shape, width] and bias [*shape] -> [..., *shape]."""
    weight, bias = like(inputs, weight), like(inputs, bias)
    matrix = weight.reshape(-1, weight.shape[-1])
    if isinstance(inputs, np.ndarray):
        flat = kernels().multiply(inputs.reshape(-1, inputs.shape[-1]), matrix) + bias.ravel()
    else:
        flat = functional.linear(inputs, matrix, bias.ravel())
    return flat.reshape(inputs.shape[:-1] + bias.shape)


def relu(inputs: Array) -> Array:
    """May work in place."""
    return np.maximum(inputs, 0) if isinstance(inputs, np.ndarray) else inputs.relu_()


def tanh(inputs: Array) -> Array:
    return np.tanh(inputs) if isinstance(inputs, np.ndarray) else inputs.tanh()


def max_pool(inputs: Array) -> Array:
    """[n, steps, width] -> [n, width]."""
    return inputs.max(axis=1) if isinstance(inputs, np.ndarray) else inputs.amax(dim=1)


def with_scale(inputs: Array, scale: float) -> Array:
    """Rescale each row to a root mean square of `scale`. A row of zeros stays so."""
    squares = (inputs * inputs).sum(1)[:, None]
    return inputs * (scale * inputs.shape[1] ** 0.5 / (squares + _EPSILON**4) ** 0.5)


def standardize(inputs: Array) -> Array:
    """Give each row a mean of 0 and a variance of 1."""
    if not isinstance(inputs, np.ndarray):
        return functional.layer_norm(inputs, inputs.shape[1:], eps=_EPSILON)
    centred = inputs - inputs.sum(1)[:, None] / inputs.shape[1]
    return centred / np.sqrt((centred * centred).sum(1)[:, None] / inputs.shape[1] + _EPSILON)
