"""The engine's scores against PyTorch's."""

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

from spacy_nsr.ml import engine
from spacy_nsr.ml.engine import Engine, make_engine
from spacy_nsr.ml.model import build_dense_skip_chain, build_typed_skip_chain
from tests.ml.builders import linked_batch, random_model
from tests.support import TINY_ENCODER

pytestmark = pytest.mark.filterwarnings("ignore:.*several windows")

WORDS = [
    "Acme",
    "ACME",
    "the",
    "sued",
    "Zürich",
    "東京",
    ".",
    "\n",
    "\t",
    " ",
    "x" * 40,
    "3.5",
    "of",
]
BUILDS = [build_dense_skip_chain, build_typed_skip_chain]


def random_docs(rng, lengths, vector_width=0):
    vocab = spacy.blank("en").vocab
    for word in WORDS[:4] if vector_width else ():
        vocab.set_vector(word, rng.normal(size=vector_width).astype("f"))
    words = WORDS + [f"w{k}" for k in range(60)]
    return [
        Doc(vocab, words=[words[int(u**3 * len(words))] for u in rng.random(n)]) for n in lengths
    ]


def flat(windows):
    arrays = (array for window in windows for array in (window.unary, *window.tables.values()))
    return np.concatenate([array.ravel() for array in arrays])


def assert_like_pytorch(model, batch, integers):
    expected = flat(model.predict(batch).windows())
    error = np.abs(flat(Engine(model, integers).score(batch)) - expected)
    assert error.max() < (5e-3 if integers else 1e-4) * np.abs(expected).max()


@pytest.mark.parametrize("integers", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_scores_are_pytorchs_at_random_sizes(simd, seed, integers):
    rng = np.random.default_rng(seed)

    def size(most, least=1):
        return int(rng.integers(least, most + 1))

    topic = 2 * size(10, 0) * (seed % 3 > 0)
    encoder = {"width": 2 * size(50) + topic, "topic_width": topic, "depth": 1 + seed % 4 // 2}
    encoder |= {"char_filters": size(40, 8), "word_width": size(20), "context": size(70, 0)}
    docs = random_docs(rng, [0, 1, size(400), 2, 0, size(40)], size(30, 0))
    widths = size(70), size(40), size(40)
    model = random_model(BUILDS[seed % 2], docs, size(9), encoder, *widths)
    assert_like_pytorch(model, linked_batch(docs), integers)


@pytest.mark.parametrize("integers", [False, True])
def test_a_long_doc_is_scored_in_pieces_as_pytorch_scores_it_whole(simd, integers, monkeypatch):
    monkeypatch.setattr("spacy_nsr.text.tokens._MAX_PASS", 3000)
    docs = random_docs(np.random.default_rng(0), [5, 8000, 1])
    model = random_model(build_typed_skip_chain, docs, 3, TINY_ENCODER, 16, 8, 8)
    batch = linked_batch(docs, max_edges=1500)
    assert len(batch.parts()) > 10
    assert_like_pytorch(model, batch, integers)


@pytest.mark.parametrize("integers", [False, True])
@pytest.mark.parametrize("build", BUILDS)
def test_scores_depend_on_neither_batch_nor_cache_in_any_bit(simd, build, integers, monkeypatch):
    docs = random_docs(np.random.default_rng(0), [1, 90, 7, 300, 33], vector_width=5)
    model = random_model(build, docs, 4, TINY_ENCODER, 16, 8, 8)
    together = flat(Engine(model, integers).score(linked_batch(docs)))
    for max_bytes in (engine.CACHE_BYTES, 20_000):  # The second holds 25 words.
        monkeypatch.setattr(engine, "CACHE_BYTES", max_bytes)
        cached = Engine(model, integers)
        for _ in range(2):
            apart = [flat(cached.score(linked_batch([doc]))) for doc in docs]
            np.testing.assert_array_equal(np.concatenate(apart), together)


def test_the_cache_stays_within_its_bound(monkeypatch):
    vocab = spacy.blank("en").vocab
    docs = [Doc(vocab, words=[f"w{k}" for k in range(at, at + 10)]) for at in range(0, 200, 5)]
    model = random_model(build_typed_skip_chain, docs, 1, TINY_ENCODER, 4, 4, 4)
    monkeypatch.setattr(engine, "CACHE_BYTES", 50 * 4 * (4 * 48 + 4))  # 50 rows of gates and topic
    cached, sizes = Engine(model, integers=True), []
    for doc in docs:
        list(cached.score(linked_batch([doc])))
        sizes.append(cached._native.cached_types)
    assert sizes == [10 + 5 * (k % 9) for k in range(len(docs))]


@pytest.mark.parametrize("sizes", [(0, 4, 4), (4, None, 4), (4, 4, 0), (4, 4, 4, True)])
def test_models_that_the_engine_cannot_run_are_left_to_pytorch(sizes):
    docs = random_docs(np.random.default_rng(0), [5])
    model = random_model(build_typed_skip_chain, docs, 2, TINY_ENCODER, *sizes)
    assert make_engine(model, "auto") is None
