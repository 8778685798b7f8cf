import numpy as np
import pytest
import torch
from thinc.api import SGD

from spacy_nsr.training.optimizers import make_momentum_sgd, make_reduce_on_plateau
from tests.support import sample_examples, tiny_nlp


# On Apple's GPUs too, thinc keeps NumPy arrays while PyTorch's default device is another.
@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_momentum_takes_pytorchs_steps(device, monkeypatch):
    monkeypatch.setattr("thinc.util.get_torch_default_device", lambda: torch.device(device))
    rng = np.random.default_rng(0)
    ours = rng.normal(size=(3, 2)).astype("f")
    theirs = torch.tensor(ours, requires_grad=True)
    optimizer, oracle = make_momentum_sgd(0.1, 0.9), torch.optim.SGD([theirs], 0.1, momentum=0.9)
    for gradient in rng.normal(size=(6, 3, 2)).astype("f"):
        theirs.grad = torch.tensor(gradient)
        oracle.step()
        ours, cleared = optimizer((0, "W"), ours, gradient)
        assert not cleared.any()
    np.testing.assert_allclose(ours, theirs.detach(), atol=1e-6)


def test_with_no_momentum_its_steps_and_averages_are_those_of_thincs_sgd():
    gradients, key = np.random.default_rng(0).normal(size=(6, 3, 2)).astype("f"), (0, "W")
    optimizers = make_momentum_sgd(0.1, 0.0, True), SGD(0.1, L2=0.0, grad_clip=0.0)
    results = []
    for optimizer in optimizers:
        weights = np.ones((3, 2), "f")
        for gradient in gradients.copy():
            weights, _ = optimizer(key, weights, gradient, lr_scale=0.5)
        results.append([weights, optimizer.averages[key]])
    np.testing.assert_allclose(*results, atol=1e-6)


@pytest.mark.parametrize(
    ("watch", "mode", "values"),
    [
        ("ents_f", "max", [0.1, 0.5, 0.4, 0.5, 0.3, 0.6, 0.2, 0.2, 0.2, 0.2]),
        ("nsr_ner_loss", "min", [0.1, 50, 60, 50, 70, 40, 80, 80, 80, 80]),
    ],
)
def test_the_rate_falls_on_a_plateau_as_pytorchs_does(watch, mode, values):
    nlp = tiny_nlp()
    nlp.initialize(lambda: sample_examples("dev", nlp)[:2])
    nlp.config["training"]["eval_frequency"] = 2
    pipe, callback = nlp.get_pipe("nsr_ner"), make_reduce_on_plateau(0.5, 1, watch)
    bias = pipe.model.get_ref("heads").shims[0].module.groups["chain"].bias
    optimizer, reference = SGD(1.0, grad_clip=0.0), torch.optim.SGD([torch.zeros(1)], 1.0)
    oracle = torch.optim.lr_scheduler.ReduceLROnPlateau(reference, mode, 0.5, 1)
    for step in range(20):
        callback(nlp, {"step": step, "epoch": 0})
        before, bias.grad = bias[0].item(), torch.full_like(bias, 0.1)
        pipe.finish_update(optimizer)
        assert before - bias[0].item() == pytest.approx(0.1 * reference.param_groups[0]["lr"], 1e-3)
        if step % 2 == 0:
            nlp.meta["performance"] = {watch: values[step // 2]}
            if step:  # PyTorch's is first told of a whole epoch.
                oracle.step(values[step // 2])
    assert (callback.scale, optimizer.learn_rate) == (0.125, 1.0)
