"""A BiLSTM layer for predicting many sequences on a CPU, where it beats PyTorch's fused kernel.

Most of an LSTM's arithmetic projects its inputs into the gates. The fused kernel does that for
each token. Here it is done once for each distinct input.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional


def run_by_steps(layer: Any, table: Tensor, items: Tensor, lengths: Sequence[int]) -> Tensor:
    """The states [sum(lengths), 2 * hidden] that the `nn.LSTM` gives the inputs `table[items]`.

    Input channels that `table` lacks count as zero.
    """
    width, n_inputs = layer.hidden_size, table.shape[1]
    projections = table.new_empty(2, len(table), 4 * width)
    for out, (w_input, _, b_input, b_hidden) in zip(projections, layer.all_weights, strict=True):
        torch.addmm(b_input + b_hidden, table, w_input[:, :n_inputs].T, out=out)
    recurrent = torch.stack([weights[1] for weights in layer.all_weights]).transpose(1, 2)

    tokens, counts = _schedule(lengths)
    directions = torch.arange(2)[:, None]
    rows = items[tokens] + len(table) * directions
    hidden, cell = table.new_zeros(2, 2, counts[0], width)
    steps = []
    for step_rows, n in zip(rows.split(counts, dim=1), counts, strict=True):
        gates = functional.embedding(step_rows, projections.flatten(0, 1))
        gates.baddbmm_(hidden[:, :n], recurrent)
        gates[..., 2 * width : 3 * width].mul_(2)  # tanh(x) = 2 sigmoid(2x) - 1, which is faster
        write, keep, candidate, show = gates.sigmoid_().chunk(4, dim=2)
        cell = (keep * cell[:, :n]).addcmul_(write, candidate, value=2).sub_(write)
        hidden = (2 * cell).sigmoid_().mul_(2).sub_(1).mul_(show)
        steps.append(hidden)
    states = table.new_empty(2 * len(items), width)
    states.index_copy_(0, (2 * tokens + directions).flatten(), torch.cat(steps, 1).flatten(0, 1))
    return states.view(len(items), 2 * width)


def _schedule(lengths: Sequence[int]) -> tuple[Tensor, list[int]]:
    """The tokens [2, n] in the order in which each direction reads them, and how many a step.

    The longest sequences come first in each step, so those that have ended drop off its end.
    """
    sizes: NDArray[np.int64] = np.asarray(lengths)
    order = np.argsort(-sizes, kind="stable")
    ends, sizes = sizes.cumsum()[order], sizes[order]
    step, sequence = np.nonzero(np.arange(sizes[0])[:, None] < sizes)
    tokens = np.stack([(ends - sizes)[sequence] + step, ends[sequence] - 1 - step])
    return torch.from_numpy(tokens), np.bincount(step).tolist()
