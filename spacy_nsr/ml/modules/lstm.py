"""A BiLSTM over many sequences of different lengths, with no padding."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence

from ...native import kernels
from ...threads import map_threads
from .dropout import drop
from .products import linear


class BiLSTM(nn.Module):
    """Gives each sequence the states that it would get alone."""

    def __init__(self, input_width: int, hidden_width: int, depth: int) -> None:
        super().__init__()
        widths = [input_width] + [2 * hidden_width] * (depth - 1)
        self.layers = nn.ModuleList(
            nn.LSTM(width, hidden_width, bidirectional=True) for width in widths
        )

    def forward(
        self, table: Tensor, items: Tensor, lengths: Sequence[int], dropout: float
    ) -> Tensor:
        """States [sum(lengths), 2 * hidden_width] for the inputs `table[items]`.

        `dropout` applies between layers.
        """
        run = run_on_cpu if table.is_cpu else run_packed
        first, *others = self.layers
        states = run(first, table, items, lengths)
        for layer in others:
            tokens = torch.arange(len(states), device=states.device)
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
    tensors = []
    for w_input, w_state, b_input, b_state in layer.all_weights:
        tensors += [linear(table, w_input, b_input + b_state), w_state]
    return _Recurrence.apply(items, np.asarray(lengths, dtype=np.int64), *tensors)


def _in_both_directions(function: Callable[[int], Any]) -> list[Any]:
    return map_threads(function, [0, 1], torch.get_num_threads())


class _Recurrence(torch.autograd.Function):
    """The steps, in csrc/nn/lstm_training.hpp. `tensors`: inputs and weights, by direction."""

    @staticmethod
    def forward(ctx: Any, items: Tensor, sizes: np.ndarray, *tensors: Tensor) -> Tensor:
        arrays, remember = [t.detach().numpy() for t in tensors], tensors[0].requires_grad
        ctx.lstms = [(arrays[1], sizes, False), (arrays[3], sizes, True)]
        ctx.items, ctx.input_shape = items, tensors[0].shape
        run = kernels().lstm_forward
        results = _in_both_directions(
            lambda k: run(*ctx.lstms[k], arrays[2 * k], items.numpy(), remember)
        )
        states, ctx.memories = zip(*results, strict=True)
        return torch.from_numpy(np.concatenate(states, axis=1))

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        halves, run = np.split(d_states.numpy(), 2, axis=1), kernels().lstm_backward
        results = _in_both_directions(lambda k: run(*ctx.lstms[k], ctx.memories[k], halves[k]))
        gradients = []
        for d_gates, memory in zip(map(torch.from_numpy, results), ctx.memories, strict=True):
            last_states = torch.from_numpy(memory[:, -halves[0].shape[1] :])
            d_inputs = d_gates.new_zeros(ctx.input_shape).index_add_(0, ctx.items, d_gates)
            gradients += [d_inputs, d_gates.T @ last_states]
        return None, None, *gradients
