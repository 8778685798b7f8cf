import copy
import weakref

import pytest
import torch
from thinc.api import Adam, PyTorchShim

from spacy_nsr.ml.shim import ModuleShim


def built_shim():
    shim = ModuleShim(torch.nn.Linear)
    shim.build(in_features=3, out_features=2)
    return shim


def take_steps(shim, optimizer, count):
    for _ in range(count):
        shim._model(torch.ones(3)).square().sum().backward()
        shim.finish_update(optimizer)


def copying_optimizer(key, weights, gradient, lr_scale=1.0):
    return weights - 0.1 * gradient, gradient


@pytest.mark.parametrize("make_optimizer", [lambda: Adam(0.1, L2=0.1), lambda: copying_optimizer])
def test_updates_equal_those_of_thincs_shim(make_optimizer):
    ours = built_shim()
    theirs = PyTorchShim(copy.deepcopy(ours.module))
    for shim in (ours, theirs):
        take_steps(shim, make_optimizer(), 3)
    torch.testing.assert_close(ours.module.state_dict(), theirs._model.state_dict(), rtol=0, atol=0)


def test_weights_change_on_a_device_whose_arrays_are_copies(monkeypatch):
    plain, copied = built_shim(), built_shim()
    copied.module.load_state_dict(plain.module.state_dict())
    take_steps(plain, Adam(0.1), 2)
    monkeypatch.setattr("spacy_nsr.ml.shim.torch2xp", lambda tensor: tensor.numpy().copy())
    take_steps(copied, Adam(0.1), 2)
    torch.testing.assert_close(copied.module.state_dict(), plain.module.state_dict())


def test_an_update_keeps_none_of_its_arrays_alive():
    adam, arrays = Adam(), []

    def optimizer(key, weights, gradient, lr_scale=1.0):
        arrays.append(weakref.ref(weights))
        return adam(key, weights, gradient)

    shim = built_shim()
    take_steps(shim, optimizer, 3)
    assert [array() is None for array in arrays] == [True] * 6
