import numpy as np
import pytest
import spacy
import torch
from thinc.api import SGD

from spacy_nsr.ml.encoder import build_encoder
from spacy_nsr.ml.gradients import clip_gradient_norm
from spacy_nsr.ml.model import build_dense_skip_chain, build_typed_skip_chain, heads_shim
from spacy_nsr.ml.modules.typed_heads import TypedHeads
from tests.ml.builders import linked_batch, random_model
from tests.support import TINY_ENCODER


def with_unit_gradients(**settings):
    model = build_dense_skip_chain(build_encoder(**TINY_ENCODER), **settings)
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


@pytest.mark.parametrize("build", [build_dense_skip_chain, build_typed_skip_chain])
@pytest.mark.parametrize("widths", [(8, 4, 4), (0, 0, 0), (8, None, 4)])
@pytest.mark.parametrize("boundary_scores", [False, True])
def test_the_backward_pass_is_the_gradient_of_the_forward_pass(build, widths, boundary_scores):
    docs = list(spacy.blank("en").pipe(["Cat sat. The big cat\nsat", "", "Once more"]))
    model = random_model(build, docs, 2, TINY_ENCODER, *widths, boundary_scores)
    batch, rng = linked_batch(docs), np.random.default_rng(0)
    factors, backprop = model.begin_update(batch)
    weights = factors.zeros()
    for array in (weights.unary, *weights.tables.values()):
        array[:] = rng.normal(size=array.shape)
    backprop(weights)

    def total():
        scores = model.predict(batch)
        tables = sum((scores.tables[n] * weights.tables[n]).sum(dtype="d") for n in scores.tables)
        return (scores.unary * weights.unary).sum(dtype="d") + tables

    start = model.layers[0].shims[0].module.sentence_start
    direction = start.grad / start.grad.norm()
    start.data += 0.01 * direction
    above = total()
    start.data -= 0.02 * direction
    assert (above - total()) / 0.02 == pytest.approx(start.grad.norm().item(), rel=0.03)


@pytest.mark.parametrize("widths", [(8, 4, 4), (0, 0, 0), (8, None, 4)])
def test_typed_heads_give_nothing_of_a_size_that_is_quadratic_in_the_types(widths):
    docs = [spacy.blank("en")("Cat sat with cat")]
    model = random_model(build_typed_skip_chain, docs, 300, TINY_ENCODER, *widths)
    factors = model.predict(linked_batch(docs))
    assert factors.unary.shape == (4, 1201)
    assert [tables.shape for tables in factors.tables.values()] == [(3, 341), (1, 341)]
    assert sum(weight.numel() for weight in heads_shim(model).module.parameters()) < 100 * 1201


def test_outside_scores_less_with_dropout_than_in_prediction():
    widths = {"state_width": 2, "unary_width": 2, "transition_width": 2, "skip_width": 2}
    heads = TypedHeads(**widths, n_tags=5, boundary_scores=False, hidden_dropout=0.5)
    edges = dict.fromkeys(["chain", "skip"], torch.tensor([[0, 1]]))
    # New heads score by their biases alone, so dropping inputs changes nothing else.
    plain, dropped = (heads(torch.randn(2, 2), edges, rate)[0] for rate in (0.0, 0.3))
    torch.testing.assert_close(plain - dropped, torch.tensor([[0.75, 0, 0, 0, 0]] * 2))
