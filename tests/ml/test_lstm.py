import numpy as np
import pytest
import torch

from spacy_nsr.ml.modules.lstm import PackedBiLSTM, pack


def together(module, inputs, lengths):
    return module(inputs, torch.arange(len(inputs)), lengths, 0.0)


def one_at_a_time(module, inputs, lengths):
    for layer in module.layers:
        padded = torch.nn.functional.pad(inputs, (0, 1))
        inputs = torch.cat([layer(part)[0] for part in padded.split(lengths)])
    return inputs


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("lengths", [[1], [5, 1, 40, 2, 7, 7, 31], [3] * 30])
def test_states_and_gradients_are_those_of_each_sequence_alone(depth, lengths):
    torch.manual_seed(0)
    module = PackedBiLSTM(6, 5, depth)
    inputs = torch.randn(sum(lengths), 6, requires_grad=True)
    weights = torch.randn(sum(lengths), 10)
    results = []
    for states in (together(module, inputs, lengths), one_at_a_time(module, inputs, lengths)):
        gradients = torch.autograd.grad((states * weights).sum(), [inputs, *module.parameters()])
        results.append([states, *gradients])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("lengths", [[1] * 20, [5, 1, 9, 2, 7, 7] * 10, [40, 3], [6]])
@torch.no_grad()
def test_prediction_gives_pytorchs_states_for_many_sequences_or_few(depth, lengths):
    torch.manual_seed(0)
    module, table = PackedBiLSTM(6, 5, depth), 3 * torch.randn(9, 6)
    items = torch.randint(len(table), (sum(lengths),))
    expected = one_at_a_time(module, table[items], lengths)
    torch.testing.assert_close(module(table, items, lengths, 0.0), expected)


def test_weight_decay_does_not_open_the_gaps():
    module, inputs = PackedBiLSTM(4, 3, 1), torch.randn(6, 4)
    module.layers[0].weight_ih_l0.data[:, -1] = 0
    packed = together(module, inputs, [3, 3])
    torch.testing.assert_close(packed, one_at_a_time(module, inputs, [3, 3]))


def test_packing_wastes_little():
    lengths = np.random.default_rng(0).integers(1, 50, size=200).tolist()
    places, steps, rows = pack(lengths)
    assert len(set(places.tolist())) == sum(lengths)
    assert steps * rows < 1.1 * sum(lengths)
