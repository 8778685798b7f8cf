import pickle
import sys

import numpy as np
import pytest
import spacy
import torch
from spacy.tokens import Doc
from spacy.vectors import Vectors
from thinc.api import SGD, Model, set_dropout_rate

from spacy_nsr.ml.flair import build_flair
from spacy_nsr.ml.modules.dense_heads import DenseHeads
from spacy_nsr.ml.paper_encoder import build_paper_encoder, build_plain_paper_encoder
from spacy_nsr.ml.word_types import type_tables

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
    encoder = build_paper_encoder(**SMALL, zero_digits=zero_digits, tune_words="all")
    encoder.initialize(X=[nlp("in 1996")])
    # One call each, since a matrix product may round equal rows differently.
    first, second = (encoder.predict([nlp(text)])[0] for text in ("in 1996", "in 2024"))
    assert np.array_equal(first, second) == np.allclose(first, second) == zero_digits


def test_tuned_words_start_from_their_vectors_and_leave_the_pipelines_alone(nlp):
    encoder = build_paper_encoder(**SMALL, tune_words="all").initialize(X=[nlp("cat naps")])
    module, vectors = encoder.shims[0].module, nlp.vocab.vectors.data.copy()
    rows = {nlp.vocab.strings[k % 2**64]: i + 1 for i, k in enumerate(module.word_keys.tolist())}
    assert module.words.weight[rows["naps"]].all() and not module.words.weight[rows["cat"]].any()
    states, backprop = encoder.begin_update([nlp("cat dog")])
    backprop([np.ones_like(states[0])])
    encoder.finish_update(SGD(0.1))
    assert module.words.weight[rows["cat"]].all() and not module.words.weight[0].any()
    np.testing.assert_array_equal(nlp.vocab.vectors.data, vectors)


def test_only_frequent_words_with_no_vector_are_missing(nlp):
    encoder = build_paper_encoder(**SMALL, tune_words="missing")
    encoder.initialize(X=[nlp("Cat , " * 5 + "naps " * 4)])
    keys = encoder.shims[0].module.word_keys.tolist()
    assert [nlp.vocab.strings[key % 2**64] for key in keys] == [","]


def lstm_inputs(encoder, doc, dropout=0.0):
    """A row for each token, of what the BiLSTM reads in training."""
    seen, lstm = [], encoder.shims[0].module.lstm
    with lstm.register_forward_pre_hook(lambda _, args: seen.append(args[0][args[1]].detach())):
        set_dropout_rate(encoder, dropout).begin_update([doc])
    return seen[0]


@pytest.mark.parametrize("build", [build_plain_paper_encoder, build_paper_encoder])
def test_the_character_cnn_is_a_convolution_over_each_word_alone(nlp, build):
    doc = nlp("a cat outmanoeuvringly naps")
    encoder = build(**SMALL).initialize(X=[doc])
    module, keys = encoder.shims[0].module, doc.to_array("LOWER")
    filters = module.char_cnn.weight.view(4, 3, 4).transpose(1, 2)
    spellings, *_ = type_tables(np.zeros(0, int)).describe([t.text for t in doc], keys, keys)
    for chars, inputs in zip(spellings, lstm_inputs(encoder, doc), strict=True):
        embedded = module.chars(torch.tensor(chars[chars > 0])).T
        values = torch.conv1d(embedded, filters, module.char_cnn.bias)
        is_plain = build is build_plain_paper_encoder
        expected = values.amax(1) if is_plain else module.char_layer(values.relu().amax(1))
        torch.testing.assert_close(inputs[:4], expected)


def test_each_kind_of_dropout_has_its_own_pattern(nlp):
    torch.manual_seed(0)
    doc = Doc(nlp.vocab, ["cat"] * 200, sent_starts=[i % 20 == 0 for i in range(200)])

    def inputs(**settings):
        none = {"char_dropout": False, "word_dropout": 0.0, "locked_dropout": False}
        encoder = build_paper_encoder(**SMALL, **none | settings).initialize(X=[doc])
        assert lstm_inputs(encoder, doc).all()
        return lstm_inputs(encoder, doc, 0.5).view(10, 20, -1)

    by_token, locked = inputs(), inputs(locked_dropout=True)
    assert (by_token != by_token[:, :1]).any()
    assert (locked == locked[:, :1]).all() and (locked != locked[:1]).any()
    assert (by_token == 0).float().mean() == pytest.approx(0.5, abs=0.05)
    assert (inputs(word_dropout=0.3) == 0).all(2).float().mean() == pytest.approx(0.3, abs=0.1)
    assert len(by_token[..., 0].unique()) == 2 < len(inputs(char_dropout=True)[..., 0].unique())


@pytest.mark.parametrize(("pooling", "pool"), [("min", 1), ("mean", 2.5)])
def test_states_are_pooled_over_one_spelling_in_one_doc(nlp, pooling, pool):
    def forward(model, docs, is_train):
        return [np.arange(len(doc), dtype="f")[:, None] for doc in docs], None

    contextual = Model("places", forward)
    encoder = build_paper_encoder(char_filters=0, contextual=contextual, pooling=pooling)
    docs = [nlp("cat"), nlp(""), nlp("a cat Cat naps cat")]
    states = encoder.initialize(X=docs[::2]).layers[0].predict(docs)
    assert states[2].T.tolist() == [[0, 1, 2, 3, 4], [0, pool, 2, 3, pool]]
    assert [rows.shape for rows in encoder.predict(docs)] == [(len(doc), 400) for doc in docs]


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
    with pytest.raises(ValueError, match=r"the flair extra.*pip install '\.\[flair\]'"):
        build_flair()
