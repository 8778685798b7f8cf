"""The native windows and edges, against their plain definitions."""

from itertools import pairwise

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

from spacy_nsr.batch import CHAIN, SKIP, Known, make_batch
from spacy_nsr.pipeline.skip_edges import link, repeats
from spacy_nsr.text import Tokens

pytestmark = pytest.mark.filterwarnings("ignore:.*several windows")
VOCAB = spacy.blank("en").vocab


def random_tokens(rng, sizes):
    docs = [Doc(VOCAB, words=rng.choice(["A", "B", "a", "\n", "."], n).tolist()) for n in sizes]
    for doc in docs:
        for token in doc:
            token.is_sent_start = [True, False, None][rng.choice(3, p=[0.05, 0.05, 0.9])]
    return Tokens(docs)


@pytest.mark.parametrize("guessed_starts_bind", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_the_chain_joins_neighbours_that_nothing_parts(seed, guessed_starts_bind):
    rng = np.random.default_rng(seed)
    tokens = random_tokens(rng, [9, 0, 1, 120, 30])
    flat = [token for doc in tokens.docs for token in doc]
    closed, continues = rng.random((2, len(flat))) < 0.1
    known = Known(rng.integers(-1, 5, len(flat)), continues, closed)
    links = link(repeats(), tokens)
    batch = make_batch(tokens, known, {SKIP: links}, 10**6, guessed_starts_bind)

    def parts(k):
        return closed[k] or flat[k].is_sent_start or (guessed_starts_bind and tokens.starts[k])

    words = [k for k, token in enumerate(flat) if not (token.is_space or closed[k])]
    chain = [
        [a, b]
        for a, b in pairwise(words)
        if flat[a].doc is flat[b].doc and (continues[b] or not any(map(parts, range(a + 1, b + 1))))
    ]
    guesses = {k for k in np.flatnonzero(tokens.starts) if not flat[k].is_sent_start}
    bridges = [[a, b] for a, b in chain if guesses & {*range(a + 1, b + 1)}]
    assert batch.bridges.tolist() == ([] if guessed_starts_bind else bridges)
    assert sorted(batch.edges[CHAIN].tolist() + batch.bridges.tolist()) == chain
    assert batch.edges[SKIP].tolist() == [edge for edge in links.tolist() if set(edge) < set(words)]
    assert set(batch.is_first.nonzero()[0]) == set(words) - {b for _, b in chain}
    assert set(batch.is_last.nonzero()[0]) == set(words) - {a for a, _ in chain}
    assert batch.fixed.tolist() == [tag * (k in words) for k, tag in enumerate(known.tags)]
    assert [len(window) for window in batch.parts()] == [9, 1, 120, 30]


@pytest.mark.parametrize("seed", range(10))
def test_windows_cover_the_docs_within_the_budget(seed):
    tokens = random_tokens(np.random.default_rng(seed), [9, 300, 0, 91])
    skips = link(repeats(), tokens)
    with pytest.warns(UserWarning, match="over 40 edges"):
        windows = make_batch(tokens, None, {SKIP: skips}, max_edges=40).parts()
    owner = np.repeat(range(len(windows)), [len(window) for window in windows])
    assert len(owner) == 400 and {9, 309} < {window.start for window in windows}
    for window in windows:
        edges = np.concatenate(list(window.edges.values()))
        assert len(edges) <= 40 and ((edges >= 0) & (edges < len(window))).all()
    kept = np.concatenate([window.edges[SKIP] + window.start for window in windows]).tolist()
    assert sorted(kept) == sorted([i, j] for i, j in skips.tolist() if owner[i] == owner[j])


def test_a_long_doc_is_cut_where_a_sentence_was_guessed_to_start():
    tokens = Tokens([Doc(VOCAB, words=["a", "b", "c", "d", "e", "f", "."] * 20)])
    windows = make_batch(tokens, None, {}, max_edges=30).parts()
    assert len(windows) > 4 and all(window.start % 7 == 0 for window in windows)


@pytest.mark.parametrize("edge", [[1, 0], [2, 4], [4, 9], [-1, 1]])
def test_a_link_that_leaves_its_doc_or_points_back_is_refused(edge):
    tokens = Tokens([Doc(VOCAB, words=list("abc")), Doc(VOCAB, words=list("def"))])
    with pytest.raises(ValueError, match="link"):
        make_batch(tokens, None, {SKIP: np.array([edge])}, 100)
