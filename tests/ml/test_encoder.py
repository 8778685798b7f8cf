import re

import numpy as np
import pytest
import spacy
import torch
from spacy.tokens import Doc
from spacy.vectors import Vectors
from thinc.api import Adam

from spacy_nsr.ml.constants import CHAR_ROWS
from spacy_nsr.ml.encoder import build_encoder, build_layout_encoder
from spacy_nsr.ml.modules import topic
from spacy_nsr.ml.modules.encoder import WordTypes, disguise
from spacy_nsr.ml.word_types import describe
from spacy_nsr.text import Tokens
from tests.support import TINY_ENCODER


def initialized(nlp):
    encoder = build_encoder(**TINY_ENCODER)
    return encoder.initialize(X=[nlp("the cat saw The Cat once")])


def types_of(nlp, encoder, text):
    tokens = Tokens([nlp(text)])
    words = np.arange(len(tokens))
    types, indices = describe(tokens, words, 0 * words, encoder.shims[0].module)
    return WordTypes(*(torch.as_tensor(part[indices]) for part in types))


def test_whitespace_does_not_change_the_other_states():
    nlp = spacy.blank("en")
    plain, empty, wrapped = initialized(nlp).predict([nlp("a b c"), nlp(""), nlp("a\nb   c")])
    assert empty.shape == (0, 52)
    np.testing.assert_allclose(wrapped[[0, 2, 4]], plain, atol=1e-6)
    assert plain.any(axis=1).all()
    assert not wrapped[[1, 3]].any()


def test_only_repeated_words_get_a_row():
    nlp = spacy.blank("en")
    the, capital, cat, saw, new = types_of(nlp, initialized(nlp), "the THE cat saw new").words
    assert the == capital
    assert {int(the), int(cat)} == {1, 2}
    assert saw == new == 0


def test_vectors_are_found_in_another_case_and_unknown_words_get_zeros():
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("Japan", np.array([1, 2], "f"))
    nlp.vocab.set_vector("wins", np.array([3, 4], "f"))
    nlp.vocab.vectors.data[2:] = 9
    vectors = types_of(nlp, initialized(nlp), "JAPAN Wins again").vectors
    assert vectors.tolist() == [[1, 2], [3, 4], [0, 0]]


@pytest.mark.parametrize(("attr", "text"), [("NORM", "can't"), ("LOWER", "Not Can")])
def test_vectors_are_keyed_by_their_own_attribute(attr, text):
    nlp = spacy.blank("en")
    keys = [nlp.vocab.strings.add(word) for word in ("not", "Not", "can")]
    data = np.arange(1, 7, dtype="f").reshape(3, 2)
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=data, keys=keys, attr=attr)
    expected = [token.vector.tolist() for token in nlp(text)]
    assert types_of(nlp, initialized(nlp), text).vectors.tolist() == expected
    assert sorted(expected) == [[1, 2], [5, 6]]


def test_each_word_is_told_of_the_line_breaks_and_tabs_beside_it():
    nlp = spacy.blank("en")
    tokens = Tokens([nlp("\na\r\nb\tc  d\n"), nlp("\te")])
    (words,) = tokens.reading(context=64, has_topic=False, has_layout=True).passes()
    # From the highest bit: a tab after, a break after, a tab before, a break before, a start.
    assert [f"{m:05b}" for m in words.marks] == ["01001", "10010", "00100", "00000", "00001"]
    encoder = build_layout_encoder(**TINY_ENCODER).initialize(X=tokens.docs)
    encoder.shims[0].module.layout.data.normal_()
    plain, lines = encoder.predict([nlp("a b"), nlp("a\nb")])
    assert np.abs(lines[[0, 2]] - plain).max() > 0.1


def test_floret_vectors_are_read():
    nlp = spacy.blank("en")
    data = np.random.default_rng(0).normal(size=(50, 4)).astype("f")
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=data, mode="floret", minn=2, maxn=3)
    vectors = types_of(nlp, initialized(nlp), "anything").vectors
    np.testing.assert_allclose(vectors[0], nlp.vocab["anything"].vector)


def test_averaged_weights_are_used_and_put_back():
    nlp = spacy.blank("en")
    encoder, docs, optimizer = initialized(nlp), [nlp("the cat")], Adam(0.1, use_averages=True)
    for _ in range(3):
        states, backprop = encoder.begin_update(docs)
        backprop([np.ones_like(states[0])])
        encoder.finish_update(optimizer)
    before, shim = encoder.to_bytes(), encoder.shims[0]
    with pytest.raises(KeyError), encoder.use_params(optimizer.averages):
        for name, weight in shim.module.named_parameters():
            np.testing.assert_array_equal(weight.detach(), optimizer.averages[shim.id, name])
        assert encoder.to_bytes() != before
        raise KeyError
    assert encoder.to_bytes() == before


def test_a_copy_has_its_own_optimizer_state():
    encoder = initialized(spacy.blank("en"))
    assert encoder.copy().shims[0].id != encoder.shims[0].id


@pytest.mark.parametrize(
    ("context", "lengths"),
    [(0, [3, 4, 5, 2, 150, 151]), (7, [7, 5, 2, 150, 151]), (400, [12, 303])],
)
def test_whole_sentences_of_one_doc_are_read_together(context, lengths):
    vocab, starts = spacy.blank("en").vocab, np.isin(np.arange(315), [0, 3, 7, 12, 14]).tolist()
    docs = [Doc(vocab, words=["a"] * len(s), sent_starts=s) for s in (starts[:12], starts[12:])]
    (words,) = Tokens(docs).reading(context, has_topic=True, has_layout=True).passes()
    assert words.lengths == lengths


def test_a_word_is_spelt_by_its_first_and_last_seven_characters():
    nlp = spacy.blank("en")
    chars = types_of(nlp, initialized(nlp), "abcdefgXXhijklmn 東").chars.tolist()
    assert chars == [[2, *b"abcdefghijklmn", 3], [2, ord("東") % 1021, 3] + [0] * 13]


def test_a_disguised_name_keeps_its_shape_and_other_words_stay():
    nlp = spacy.blank("en")
    for word in ("cat", "Cat"):
        nlp.vocab.set_vector(word, np.ones(2, "f"))
    types = types_of(nlp, initialized(nlp), "cat Cat Dog Elk CAT EMU Z")
    torch.manual_seed(0)
    drawn = [disguise(types, word_dropout=0.0, name_dropout=1.0) for _ in range(100)]
    texts = [["".join(map(chr, row)).strip("\0\2\3") for row in d.chars.tolist()] for d in drawn]
    assert all(
        re.fullmatch(r"cat( [CDE][aol][tgk]){3}( [CE][AM][TU]){2} Z", " ".join(t)) for t in texts
    )
    assert len({t[1] for t in texts}) > 5
    assert all(d.words[0] == types.words[0] > 0 and not d.words[1:].any() for d in drawn)
    kept = sum(d.vectors.any(dim=1) for d in drawn)
    assert kept[0] == 100 and 35 < kept[1] < 65


def test_a_name_is_disguised_in_all_its_spellings_at_once():
    nlp = spacy.blank("en")
    types = types_of(nlp, initialized(nlp), "Cat The CAT")
    torch.manual_seed(0)
    kept = torch.stack([disguise(types, 0.0, name_dropout=0.5).words > 0 for _ in range(50)])
    assert torch.equal(kept[:, 0], kept[:, 2]) and not torch.equal(kept[:, 0], kept[:, 1])


@torch.no_grad()
def test_the_topic_is_a_mean_over_the_tokens_in_reach(monkeypatch):
    monkeypatch.setattr("spacy_nsr.text.tokens._TOPIC_REACH", 2)
    module, table, tokens = topic.Topic(3, 2), torch.randn(4, 3), torch.randint(4, (9,))
    owners = np.array([0] * 6 + [2] * 3)
    docs = list(spacy.blank("en").pipe(["a b c d e f", "", "g h i"]))
    (words,) = Tokens(docs).reading(64, has_topic=True, has_layout=False).passes()
    found = module(table, tokens, torch.tensor(np.array([words.firsts, words.lasts])), 0.0)
    for i in range(9):
        near = [j for j in range(9) if abs(i - j) <= 2 and owners[i] == owners[j]]
        total = module.projection(table[tokens[near]]).sum(0)
        torch.testing.assert_close(found[i], (2 * total / (len(near) + 30)).tanh())


def test_a_docs_topic_does_not_depend_on_its_batch(monkeypatch):
    monkeypatch.setattr("spacy_nsr.text.tokens._MAX_PASS", 12)
    nlp = spacy.blank("en")
    docs = [nlp("Go. We won. They lost it."), nlp(""), nlp("Rain.\nNo play."), nlp("Up. So.")]
    encoder = build_encoder(**TINY_ENCODER, context=0).initialize(X=docs)
    for doc, states in zip(docs, encoder.predict(docs), strict=True):
        assert states.shape == (len(doc), 52)
        np.testing.assert_allclose(states, encoder.predict([doc])[0], atol=1e-6)


def test_spelling_by_distinct_trigrams_equals_a_plain_convolution():
    encoder = initialized(spacy.blank("en")).shims[0].module
    weights = [encoder.chars.weight, encoder.char_cnn.weight]
    # Few letters, so that trigrams repeat within words and between them.
    chars = torch.tensor(np.random.default_rng(0).choice([0, 1, 97, CHAR_ROWS - 1], (40, 16)))
    fast = encoder._spell(chars)
    plain = encoder.char_cnn(encoder.chars(chars.unfold(1, 3, 1)).flatten(2)).amax(1)
    torch.testing.assert_close(fast, plain)
    gradients = [torch.autograd.grad(values.square().mean(), weights) for values in (fast, plain)]
    torch.testing.assert_close(*gradients)
