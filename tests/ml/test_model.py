import pytest
import spacy
import torch
from thinc.api import SGD

from spacy_nsr.ml.encoder import build_encoder
from spacy_nsr.ml.gradients import clip_gradient_norm
from spacy_nsr.ml.model import build_skip_chain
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
