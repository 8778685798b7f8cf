import pickle
import sys

import numpy as np
import pytest
import spacy
import torch
from spacy.vectors import Vectors
from thinc.api import SGD, Model

from spacy_nsr.ml.flair import build_flair
from spacy_nsr.ml.modules.dense_heads import DenseHeads
from spacy_nsr.ml.paper_encoder import build_paper_encoder

SMALL = {"width": 8, "depth": 1, "char_width": 4, "char_filters": 4}


@pytest.fixture
def nlp():
    nlp = spacy.blank("en")
    for word, vector in {"cat": [1, 2], "dog": [3, -1]}.items():
        nlp.vocab.set_vector(word, np.array(vector, "f"))
    return nlp


def test_it_warns_when_there_are_no_vectors():
    with pytest.warns(UserWarning, match="no word vectors.*--paths.vectors"):
        build_paper_encoder(**SMALL).initialize(X=[spacy.blank("en")("a")])


@pytest.mark.parametrize("zero_digits", [False, True])
def test_digits_can_be_read_as_zeros(nlp, zero_digits):
    encoder = build_paper_encoder(**SMALL, zero_digits=zero_digits, tune_words=True)
    encoder.initialize(X=[nlp("in 1996")])
    # One call each, since a matrix product may round equal rows differently.
    first, second = (encoder.predict([nlp(text)])[0] for text in ("in 1996", "in 2024"))
    assert np.array_equal(first, second) == np.allclose(first, second) == zero_digits


def test_tuned_words_start_from_their_vectors_and_leave_the_pipelines_alone(nlp):
    encoder = build_paper_encoder(**SMALL, tune_words=True).initialize(X=[nlp("cat naps")])
    module, vectors = encoder.shims[0].module, nlp.vocab.vectors.data.copy()
    rows = {nlp.vocab.strings[k % 2**64]: i + 1 for i, k in enumerate(module.word_keys.tolist())}
    assert module.words.weight[rows["naps"]].all() and not module.words.weight[rows["cat"]].any()
    states, backprop = encoder.begin_update([nlp("cat dog")])
    backprop([np.ones_like(states[0])])
    encoder.finish_update(SGD(0.1))
    assert module.words.weight[rows["cat"]].all() and not module.words.weight[0].any()
    np.testing.assert_array_equal(nlp.vocab.vectors.data, vectors)


def test_a_contextual_layer_runs_once_for_each_doc_but_only_in_training(nlp):
    seen = []

    def forward(model, docs, is_train):
        assert not is_train
        seen.extend(doc.text for doc in docs)
        return [np.full((len(doc), 3), len(doc), "f") for doc in docs], None

    encoder = build_paper_encoder(**SMALL, contextual=Model("lengths", forward))
    encoder.initialize(X=[nlp("cat")])
    docs = [nlp("cat naps"), nlp(""), nlp("dog")]
    seen.clear()
    uncached = [encoder.predict(docs) for _ in range(2)][1]
    assert seen == ["cat naps", "dog"] * 2
    seen.clear()
    for _ in range(2):
        encoder.begin_update(docs)
    for states, expected in zip(encoder.predict(docs), uncached, strict=True):
        np.testing.assert_array_equal(states, expected)
    assert seen == ["cat naps", "dog"]
    assert not pickle.loads(pickle.dumps(encoder.layers[0].attrs["cache"])).states


def test_a_constant_in_the_contextual_states_changes_nothing(nlp):
    def states(offset):
        def forward(model, docs, is_train):
            return [np.array([[len(t) + offset] for t in doc], "f") for doc in docs], None

        torch.manual_seed(0)
        encoder = build_paper_encoder(**SMALL, contextual=Model("lengths", forward))
        encoder.initialize(X=[nlp("a cat naps")])
        loaded = build_paper_encoder(**SMALL, contextual=Model("lengths", forward))
        return loaded.from_bytes(encoder.to_bytes()).predict([nlp("the dog barks")])[0]

    np.testing.assert_allclose(states(0), states(20), atol=1e-5)


def test_boundary_scores_go_to_the_ends_of_each_chain():
    widths = {"state_width": 2, "unary_width": 0, "transition_width": 0, "skip_width": 0}
    heads = DenseHeads(**widths, n_tags=1, boundary_scores=True, hidden_dropout=1.0)
    heads.boundaries.data[0] = torch.tensor([1.0, 10.0])
    transitions = torch.tensor([[0, 1], [1, 2], [4, 5]])
    unary, _ = heads(torch.zeros(6, 2), {"chain": transitions, "skip": transitions[:0]}, 0.0)
    assert unary.flatten().tolist() == [1, 0, 10, 11, 1, 10]


def test_digits_are_read_as_zeros_over_floret_vectors_too():
    nlp = spacy.blank("en")
    table = np.random.default_rng(0).normal(size=(20, 4)).astype("f")
    nlp.vocab.vectors = Vectors(
        strings=nlp.vocab.strings, data=table, mode="floret", minn=1, maxn=2, hash_count=1
    )
    encoder = build_paper_encoder(**SMALL, zero_digits=True).initialize(X=[nlp("in")])
    first, second = encoder.predict([nlp("in 1996"), nlp("in 2024")])
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_flair_names_its_extra_if_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "flair", None)
    monkeypatch.delitem(sys.modules, "spacy_nsr.ml.modules.flair_models", raising=False)
    monkeypatch.delattr("spacy_nsr.ml.modules.flair_models", raising=False)
    with pytest.raises(ValueError, match="the flair extra"):
        build_flair()
