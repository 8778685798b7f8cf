"""A BiLSTM over many sequences of different lengths, with almost no padding."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from .dropout import drop
from .lstm_steps import run_by_steps

_GATE_SHUT = -1e4
_MIN_ROW_LENGTH = 32
# With fewer tokens to a step, Python's overhead outweighs what `run_by_steps` saves.
_MIN_ROWS_BY_STEPS = 16


def pack(lengths: Sequence[int]) -> tuple[NDArray[np.int64], int, int]:
    """Lay sequences end to end in the rows of a grid, with a gap between neighbours.

    Returns each item's index in the flattened [steps, rows] grid, then steps and rows.
    """
    steps = max(max(lengths), min(_MIN_ROW_LENGTH, sum(lengths) + len(lengths) - 1))
    waiting = sorted(range(len(lengths)), key=lengths.__getitem__)
    sizes = [lengths[k] for k in waiting]
    row_of, step_of = np.empty((2, len(lengths)), dtype=np.int64)
    rows = 0
    while waiting:
        used = 0
        while fitting := bisect_right(sizes, steps - used):
            k = waiting.pop(fitting - 1)
            row_of[k], step_of[k] = rows, used
            used += sizes.pop(fitting - 1) + 1
        rows += 1
    firsts = np.cumsum(lengths) - lengths
    item_steps = np.arange(sum(lengths)) + np.repeat(step_of - firsts, lengths)
    return item_steps * rows + np.repeat(row_of, lengths), steps, rows


class PackedBiLSTM(nn.Module):
    """Gives each sequence the states that it would get alone.

    PyTorch's fused CPU kernel takes only rectangles, and padding sentences to one would triple
    the work. Here sequences share rows. One more input channel, set in the gaps, shuts every gate
    and so clears the state in both directions.
    """

    def __init__(self, input_width: int, hidden_width: int, depth: int) -> None:
        super().__init__()
        widths = [input_width] + [2 * hidden_width] * (depth - 1)
        self.layers = nn.ModuleList(
            nn.LSTM(width + 1, hidden_width, bidirectional=True) for width in widths
        )
        self._pin_gap_weights()

    def forward(
        self, table: Tensor, items: Tensor, lengths: Sequence[int], dropout: float
    ) -> Tensor:
        """States [sum(lengths), 2 * hidden_width] for the inputs `table[items]`."""
        if torch.is_grad_enabled():
            self._pin_gap_weights()
        elif table.is_cpu and not dropout and len(items) >= _MIN_ROWS_BY_STEPS * max(lengths):
            for layer in self.layers:
                table = run_by_steps(layer, table, items, lengths)
                items = torch.arange(len(table))
            return table
        inputs = table.index_select(0, items)
        indices, steps, rows = pack(lengths)
        places = torch.from_numpy(indices).to(inputs.device)
        for layer in self.layers:
            grid = inputs.new_zeros(steps * rows, inputs.shape[1] + 1)
            grid[:, -1] = 1
            inputs = functional.pad(drop(inputs, dropout), (0, 1))
            states, _ = layer(grid.index_copy_(0, places, inputs).view(steps, rows, -1))
            inputs = states.flatten(0, 1).index_select(0, places)
        return inputs

    @torch.no_grad()
    def initialize_glorot(self) -> None:
        """As Ma and Hovy (2016): Glorot's range for each gate, and no bias but 1 for forgetting."""
        for name, weight in self.layers.named_parameters():
            for gate, part in enumerate(weight.chunk(4)):
                if "weight" in name:
                    nn.init.xavier_uniform_(part)
                else:
                    part.fill_("bias_ih" in name and gate == 1)
        self._pin_gap_weights()

    def _pin_gap_weights(self) -> None:
        # They get no gradient, but weight decay would wear them down.
        for name, weight in self.layers.named_parameters():
            if "weight_ih" in name:
                weight.data[:, -1] = _GATE_SHUT
