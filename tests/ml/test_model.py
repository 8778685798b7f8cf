import numpy as np
import pytest
import spacy
import torch
from thinc.api import SGD

from spacy_nsr.ml.encoder import build_encoder
from spacy_nsr.ml.gradients import clip_gradient_norm
from spacy_nsr.ml.model import build_skip_chain
from spacy_nsr.ml.modules import arrays
from tests.support import TINY_ENCODER


def with_unit_gradients(**settings):
    model = build_skip_chain(build_encoder(**TINY_ENCODER), **settings)
    model.initialize(X=[spacy.blank("en")("a b")])
    modules = [layer.shims[0].module for layer in model.layers]
    for module in modules:
        for weight in module.parameters():
            weight.grad = torch.ones_like(weight)
    return model, *modules


def test_the_heads_have_their_own_learning_rate():
    model, encoder, heads = with_unit_gradients(learn_rate_scale=20.0)
    before = encoder.sentence_start[0].item()
    model.finish_update(SGD(0.01, grad_clip=0.0))
    assert encoder.sentence_start[0].item() == pytest.approx(before - 0.01, abs=1e-6)
    assert heads.unary.bias[0].item() == pytest.approx(-0.2)


def test_clipping_bounds_the_norm_of_all_gradients_together():
    model, *modules = with_unit_gradients()
    clip_gradient_norm(model, 2.0)
    gradient = torch.cat([weight.grad.flatten() for m in modules for weight in m.parameters()])
    assert gradient.double().norm().item() == pytest.approx(2.0, rel=1e-4)
    assert gradient.min() == gradient.max()


@pytest.mark.parametrize("widths", [(8, 4, 4), (0, 0, 0), (8, None, 4)])
@pytest.mark.parametrize("skips", [[], [[0, 4], [2, 5]]])
def test_numpy_and_pytorch_give_the_same_tables(widths, skips, monkeypatch):
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("cat", np.array([1, -2, 3], "f"))
    docs = [nlp("The cat sat. The extraordinarily big cat"), nlp("Once more")]
    model = build_skip_chain(build_encoder(**TINY_ENCODER, depth=2), *widths)
    model.attrs["n_tags"] = 5
    encoder, heads = model.initialize(X=docs).layers
    torch.manual_seed(0)
    for weight in heads.shims[0].module.parameters():
        weight.data.normal_()
    edges = np.array([[0, 1], [1, 2]]), np.array(skips, dtype=np.int64).reshape(-1, 2)
    kinds, results = [], []
    for layer in (encoder, heads):
        layer.shims[0].module.register_forward_hook(lambda _, __, out: kinds.append(type(out[0])))
    for few_rows in (100, 0):
        monkeypatch.setattr(arrays, "_FEW_ROWS", few_rows)
        results.append(heads.predict((np.concatenate(model.predict(docs)), *edges)))
    assert kinds == [np.ndarray] * 2 + [torch.Tensor] * 2
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)
