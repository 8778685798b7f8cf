"""A BiLSTM over many sequences of different lengths, with no padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pack_sequence

from ...crf.native import kernels
from .arrays import Array, like, linear
from .dropout import drop


class BiLSTM(nn.Module):
    """Gives each sequence the states that it would get alone."""

    def __init__(self, input_width: int, hidden_width: int, depth: int) -> None:
        super().__init__()
        widths = [input_width] + [2 * hidden_width] * (depth - 1)
        self.layers = nn.ModuleList(
            nn.LSTM(width, hidden_width, bidirectional=True) for width in widths
        )

    def forward(self, table: Array, items: Array, lengths: Sequence[int], dropout: float) -> Array:
        """States [sum(lengths), 2 * hidden_width] for the inputs `table[items]`.

        `dropout` applies between layers.
        """
        is_numpy = isinstance(table, np.ndarray)
        run: Any = run_on_numpy if is_numpy else run_on_cpu if table.is_cpu else run_packed
        first, *others = self.layers
        states = run(first, table, items, lengths)
        for layer in others:
            n = len(states)
            tokens = np.arange(n) if is_numpy else torch.arange(n, device=states.device)
            states = run(layer, drop(states, dropout), tokens, lengths)
        return states

    @torch.no_grad()
    def initialize_glorot(self) -> None:
        """As Ma and Hovy (2016): Glorot's range for each gate, and no bias but 1 for forgetting."""
        for name, weight in self.layers.named_parameters():
            for gate, part in enumerate(weight.chunk(4)):
                if "weight" in name:
                    nn.init.xavier_uniform_(part)
                else:
                    part.fill_("bias_ih" in name and gate == 1)


def run_packed(layer: Any, table: Tensor, items: Tensor, lengths: Sequence[int]) -> Tensor:
    """PyTorch's own way, which is fast on a GPU."""
    steps = pack_sequence(list(torch.arange(len(items)).split(list(lengths))), enforce_sorted=False)
    order = steps.data.to(table.device)
    states, _ = layer(PackedSequence(table[items[order]], steps.batch_sizes))
    return states.data[order.argsort()]


def run_on_cpu(layer: Any, table: Tensor, items: Tensor, lengths: Sequence[int]) -> Tensor:
    """Most of the arithmetic projects inputs into the gates. Do that once for each distinct input.

    PyTorch's fused kernel would do it for each token, and for padding too.
    """
    sizes, directions = np.asarray(lengths, dtype=np.int64), []
    for reverse, (w_input, w_state, b_input, b_state) in enumerate(layer.all_weights):
        inputs = functional.linear(table, w_input, b_input + b_state)
        directions.append(_Recurrence.apply(inputs, w_state, items, sizes, bool(reverse)))
    return torch.cat(directions, dim=1)


def run_on_numpy(layer: Any, table: Array, items: Array, lengths: Sequence[int]) -> Array:
    """The same for prediction alone."""
    sizes, directions = np.asarray(lengths, dtype=np.int64), []
    for reverse, (w_input, w_state, b_input, b_state) in enumerate(layer.all_weights):
        inputs = linear(table, w_input, b_input) + like(table, b_state)
        lstm = like(table, w_state), sizes, bool(reverse)
        directions.append(kernels().lstm_forward(*lstm, inputs, items, False)[0])
    return np.concatenate(directions, axis=1)


class _Recurrence(torch.autograd.Function):
    """The steps of one direction, in csrc/lstm.hpp."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weights: Tensor, items: Tensor, sizes: np.ndarray, reverse: bool
    ) -> Tensor:
        ctx.lstm = weights.detach().numpy(), sizes, reverse
        ctx.items, ctx.input_shape = items, inputs.shape
        states, ctx.memory = kernels().lstm_forward(
            *ctx.lstm, inputs.detach().numpy(), items.numpy(), inputs.requires_grad
        )
        return torch.from_numpy(states)

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        d_gates = torch.from_numpy(kernels().lstm_backward(*ctx.lstm, ctx.memory, d_states.numpy()))
        last_states = torch.from_numpy(ctx.memory[:, -d_states.shape[1] :])
        d_inputs = d_gates.new_zeros(ctx.input_shape).index_add_(0, ctx.items, d_gates)
        return d_inputs, d_gates.T @ last_states, None, None, None
