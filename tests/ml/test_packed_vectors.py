import numpy as np
import pytest

from spacy_nsr.ml.modules.packed_vectors import PackedVectors
from tests.pipeline.test_engine_in_use import assert_like_pytorch, output
from tests.support import TINY, TINY_ENCODER, sample_examples, tiny_nlp, train

pytestmark = pytest.mark.filterwarnings("ignore:.*is not calibrated")


def packed(n_words, width):
    rng = np.random.default_rng(0)
    hashes = rng.integers(2**64, size=n_words, dtype=np.uint64)
    vectors = rng.normal(size=(n_words, width)).astype("f")
    table = PackedVectors(n_words, width)
    table.pack(hashes, vectors)
    return table, hashes, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("width", [1, 4, 10])
def test_a_few_words_keep_their_directions_exactly(width):
    table, hashes, directions = packed(50, width)
    np.testing.assert_allclose(table.look_up(hashes, hashes), directions, atol=1e-6)


def test_many_words_keep_them_closely():
    table, hashes, directions = packed(3000, 20)
    found = table.look_up(hashes, hashes)
    cosines = (found * directions).sum(axis=1) / np.linalg.norm(found, axis=1)
    assert cosines.mean() > 0.95


def test_a_word_falls_back_on_its_lower_case_and_then_on_zeros():
    table, (a, b, *_), directions = packed(5, 4)
    orths, lowers = np.array([[a, 7, 7], [b, b, 2**31 - 1]], dtype=np.uint64)
    np.testing.assert_allclose(table.look_up(orths, lowers), [*directions[:2], [0] * 4], atol=1e-6)
    assert table.look_up(orths[:0], lowers[:0]).shape == (0, 4)


def test_a_model_with_packed_vectors_needs_none_in_its_pipeline():
    settings = {"model": {**TINY["model"], "tok2vec": {**TINY_ENCODER, "packed_vectors": 3}}}
    nlp, rng = tiny_nlp(**settings), np.random.default_rng(0)
    for word in ("said", "plan", "mr", "ready"):
        nlp.vocab.set_vector(word, rng.normal(size=6).astype("f"))
    examples = sample_examples("dev", nlp)[:2]
    train(nlp, examples, epochs=40)
    texts = [example.text for example in examples]
    expected = assert_like_pytorch(nlp, lambda: texts)
    assert expected[0]

    bare, saved = tiny_nlp(), nlp.get_pipe("nsr_ner").to_bytes(exclude=["vocab"])
    pipe = bare.get_pipe("nsr_ner").from_bytes(saved)
    assert len(pipe.model.layers[0].shims[0].module.packed.keys) == 3
    assert not bare.vocab.vectors.size
    assert output(bare.pipe(texts)) == expected
