import threading
from types import SimpleNamespace

import pytest
import torch

from spacy_nsr import native
from spacy_nsr.ml.modules import lstm
from spacy_nsr.ml.modules.lstm import BiLSTM, run_on_cpu, run_packed

LENGTHS = [[1], [5, 1, 40, 2, 7, 7, 31], [3] * 30, [5, 1, 9, 2, 7, 7] * 10]


def one_at_a_time(layer, table, items, lengths):
    return torch.cat([layer(part)[0] for part in table[items].split(lengths)])


def assert_like_pytorch(run, width, lengths):
    torch.manual_seed(0)
    layer = torch.nn.LSTM(6, width, bidirectional=True)
    table = (3 * torch.randn(9, 6)).requires_grad_()
    items = torch.randint(len(table), (sum(lengths),))
    weights = torch.randn(sum(lengths), 2 * width)
    results = []
    for function in (run, one_at_a_time):
        states = function(layer, table, items, lengths)
        gradients = torch.autograd.grad((states * weights).sum(), [table, *layer.parameters()])
        results.append([states, *gradients])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
    with torch.inference_mode():
        torch.testing.assert_close(run(layer, table, items, lengths), results[1][0])


@pytest.mark.parametrize("width", [1, 5, 32, 37])
@pytest.mark.parametrize("lengths", LENGTHS)
def test_the_kernel_gives_pytorchs_states_and_gradients(simd, width, lengths):
    assert_like_pytorch(run_on_cpu, width, lengths)


def test_the_directions_run_on_two_threads_at_once(monkeypatch):
    both_directions, kernels = threading.Barrier(2, timeout=30), native.kernels()

    def meeting(function):
        return lambda *arguments: (both_directions.wait(), function(*arguments))[1]

    steps = {name: meeting(getattr(kernels, name)) for name in ("lstm_forward", "lstm_backward")}
    monkeypatch.setattr(lstm, "kernels", lambda: SimpleNamespace(**steps))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    assert_like_pytorch(run_on_cpu, 5, LENGTHS[-1])


@pytest.mark.parametrize("lengths", LENGTHS)
def test_the_path_for_gpus_gives_them_too(lengths):
    assert_like_pytorch(run_packed, 5, lengths)


def test_each_layer_reads_the_one_below():
    module, table, items = BiLSTM(6, 5, 2), torch.randn(3, 6), torch.tensor([2, 0, 0, 1, 2])
    below = one_at_a_time(module.layers[0], table, items, [2, 3])
    expected = one_at_a_time(module.layers[1], below, torch.arange(5), [2, 3])
    torch.testing.assert_close(module(table, items, [2, 3], 0.0), expected)


def test_huge_inputs_saturate_and_a_nan_is_not_hidden(simd):
    layer, items = torch.nn.LSTM(1, 3, bidirectional=True), torch.arange(3)
    table = torch.tensor([[1e6], [-1e6], [torch.nan]])
    expected = one_at_a_time(layer, table, items, [2, 1])
    torch.testing.assert_close(run_on_cpu(layer, table, items, [2, 1]), expected, equal_nan=True)


@pytest.mark.parametrize(
    ("items", "lengths", "message"),
    [([0, 1], [3], "lengths"), ([0, 1], [3, -1], "lengths"), ([0, 2], [2], "items")],
)
def test_the_kernel_stays_inside_its_arrays(items, lengths, message):
    layer = torch.nn.LSTM(1, 3, bidirectional=True)
    with pytest.raises(ValueError, match=message):
        run_on_cpu(layer, torch.zeros(2, 1), torch.tensor(items), lengths)
