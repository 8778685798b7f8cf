import numpy as np
import pytest
import spacy
import torch

from spacy_nsr.ml.encoder import build_layout_encoder
from spacy_nsr.ml.modules import neighbours
from tests.support import TINY_ENCODER

LENGTHS = [3, 1, 4, 2]


@pytest.fixture
def case():
    torch.manual_seed(0)
    states, table = torch.randn(10, 6, requires_grad=True), torch.randn(7, 5)
    return neighbours.NeighbourTask(5, 3, weight=0.5), states, table, torch.randint(6, (10,))


@pytest.mark.parametrize("block", [512, 4])
def test_the_loss_is_that_of_a_plain_loop_over_neighbours(case, block, monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK", block)
    task, states, table, tokens = case
    pairs, expected = [(0, 1), (1, 2), (4, 5), (5, 6), (6, 7), (8, 9)], 0
    for start in range(0, len(pairs), block):
        some = pairs[start : start + block]
        choices = sorted({int(tokens[i]) for pair in some for i in pair})
        for i, j in some:
            for guess, answer in (task.next(states[i, :3]), j), (task.previous(states[j, 3:]), i):
                scores = task.words(table[choices]) @ guess
                expected += scores.logsumexp(0) - scores[choices.index(tokens[answer])]
    torch.testing.assert_close(task.loss(states, table, tokens, LENGTHS), expected)


def test_its_gradient_is_added_to_that_of_the_states(case):
    task, states, table, tokens = case
    (own,) = torch.autograd.grad(task.loss(states, table, tokens, LENGTHS), states)
    output, given = task(states, table, tokens, LENGTHS), torch.randn(10, 6)
    assert torch.equal(output, states)
    output.backward(given)
    torch.testing.assert_close(states.grad, given + 0.5 * own)


@pytest.mark.parametrize("text", ["the cat saw the dog", "alone"])
@pytest.mark.parametrize(("weight", "dropout"), [(0.1, 0.2), (0.1, 0.0), (0.0, 0.2)])
def test_only_training_with_dropout_learns_from_it(text, weight, dropout):
    doc = spacy.blank("en")(text)
    encoder = build_layout_encoder(**TINY_ENCODER, neighbour_weight=weight).initialize(X=[doc])
    encoder.attrs["dropout_rate"] = dropout
    (states,), backprop = encoder.begin_update([doc])
    backprop([np.zeros_like(states)])
    learns = any(p.grad.any() for p in encoder.shims[0].module.lstm.parameters())
    assert learns == bool(weight and dropout and len(doc) > 1)
