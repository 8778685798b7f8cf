import copy
import weakref

import pytest
import torch
from thinc.api import Adam, PyTorchShim

from spacy_nsr.ml.shim import ModuleShim


def built_shim():
    shim = ModuleShim("DenseHeads")
    widths = {"state_width": 3, "unary_width": 0, "transition_width": None, "skip_width": 0}
    shim.build(**widths, n_tags=2, boundary_scores=False, hidden_dropout=0.0)
    return shim


def take_steps(shim, optimizer, count):
    for _ in range(count):
        (shim._model.unary(torch.ones(1, 3), 0.0) - 1).square().sum().backward()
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


def test_loaded_weights_stay_arrays_until_a_module_is_needed():
    source = built_shim()
    take_steps(source, Adam(0.1), 2)
    loaded, state = ModuleShim("TypedHeads").from_bytes(source.to_bytes()), torch.get_rng_state()
    assert loaded.to_bytes() == source.to_bytes()
    assert (loaded._model, loaded.kind) == (None, "DenseHeads")
    torch.testing.assert_close(loaded.module.state_dict(), source.module.state_dict())
    assert torch.equal(torch.get_rng_state(), state)


def test_the_version_changes_after_the_weights_have():
    shim, adam, during = built_shim(), Adam(0.1), []

    def optimizer(*arguments, lr_scale):
        updated = adam(*arguments)
        during.append(shim.version)
        return updated

    take_steps(shim, optimizer, 1)
    assert during and shim.version not in during
