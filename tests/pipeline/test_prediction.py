import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from spacy.tokens import Doc

from spacy_nsr.batch import SKIP, Known, Tokens, make_batch
from spacy_nsr.crf import map_decode
from spacy_nsr.ml import model
from spacy_nsr.pipeline.decoders import make_gibbs_decoder
from tests.support import ROOT, sample_docs, sample_examples, spans


@pytest.fixture
def texts(trained_nlp):
    return ["", *(doc.text for doc in sample_docs("test", trained_nlp)[:12]), " ", "Torvin"]


@pytest.mark.parametrize("gibbs", [False, True])
def test_entities_depend_on_neither_batch_nor_threads(load_trained, texts, gibbs):
    nlp = load_trained()
    pipe = nlp.get_pipe("nsr_ner")
    if gibbs:
        pipe.decoder = make_gibbs_decoder(cycles=10, temperature=2.0, runs=1)
    alone = [spans(nlp(text)) for text in texts]
    assert sum(map(len, alone)) > 50
    assert [spans(doc) for doc in nlp.pipe(texts[::-1], batch_size=5)] == alone[::-1]
    with ThreadPoolExecutor(3) as pool:
        assert [spans(doc) for doc in pool.map(nlp, texts)] == alone
    pipe.n_threads = 3
    assert [spans(doc) for doc in nlp.pipe(texts)] == alone


MULTIPROCESS = """
import multiprocessing, sys, numpy, spacy, torch
multiprocessing.set_start_method(sys.argv[2])
torch.set_num_threads(2)
nlp = spacy.load(sys.argv[1])
torch.ones(2000, 2000).exp().sum()  # starts the thread pool
texts = [f"Mr Tor{'a' * n} said that the plan was ready . " * 200 for n in range(4)]
one, two = (
    [ent for doc in nlp.pipe(texts, n_process=n, batch_size=2) for ent in doc.ents] for n in (1, 2)
)
assert one and [(e.start, e.label_) for e in one] == [(e.start, e.label_) for e in two]
assert numpy.allclose(*([e._.nsr_confidence for e in ents] for ents in (one, two)), atol=1e-3)
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_several_processes_agree_with_one(trained_path, method):
    command = [sys.executable, "-c", MULTIPROCESS, str(trained_path), method]
    subprocess.run(command, check=True, timeout=300, cwd=ROOT)


def test_the_papers_decoder_is_about_as_good(trained_nlp, load_trained):
    nlp = load_trained()
    nlp.get_pipe("nsr_ner").decoder = make_gibbs_decoder()
    exact, sampled = (n.evaluate(sample_examples("test", n))["ents_f"] for n in (trained_nlp, nlp))
    assert sampled > exact - 0.05 > 0.85


def test_predict_leaves_the_doc_alone(trained_nlp, texts):
    doc = trained_nlp.make_doc(texts[1])
    before = doc.to_bytes()
    assert trained_nlp.get_pipe("nsr_ner").predict([doc])[0]
    assert doc.to_bytes() == before


@pytest.mark.filterwarnings("ignore:.*several windows")
@pytest.mark.parametrize("edges_in_window", [10**6, 200])
def test_the_factor_graph_is_what_gets_decoded(trained_nlp, texts, monkeypatch, edges_in_window):
    monkeypatch.setattr(model, "MAX_WINDOW_EDGES", edges_in_window)
    monkeypatch.setattr(model, "_MAX_PART_CELLS", edges_in_window * 13)
    pipe, doc = trained_nlp.get_pipe("nsr_ner"), trained_nlp.make_doc("".join(texts[1:9]))
    graph = pipe.factor_graph(doc)
    assert all(doc[i].lower == doc[j].lower for i, j in graph.skip_edges.tolist())
    assert (np.diff(graph.edges[: graph.n_transitions]) == 1).all()
    found = zip(
        *pipe.scheme.read_spans(map_decode(graph).labels, np.zeros(len(doc), bool)), strict=True
    )
    assert [(i, j + 1, pipe.labels[k]) for i, j, k in found] == spans(trained_nlp(doc))
    assert pipe.factor_graph(trained_nlp.make_doc("")).unary.shape == (0, 13)


@pytest.mark.parametrize("seed", range(10))
def test_windows_cover_the_docs_within_the_budget(trained_nlp, seed):
    rng = np.random.default_rng(seed)
    words = ["A", "B", "a", "\n", "." if seed % 2 else "of"]
    docs = [Doc(trained_nlp.vocab, words=rng.choice(words, n).tolist()) for n in (9, 300, 0, 91)]
    tokens = Tokens(docs)
    skips = trained_nlp.get_pipe("nsr_ner").skip_edges.link(tokens)
    batch = make_batch(tokens, Known.nothing(400), {SKIP: skips}, max_edges=40)
    found = [batch.part(k, k + 1) for k in range(batch.n_windows)]
    owner = np.repeat(range(len(found)), [len(window) for window in found])
    assert len(owner) == 400 and {9, 309} < set(batch.bounds)
    for window in found:
        edges = np.concatenate(list(window.edges.values()))
        assert len(edges) <= 40 and ((edges >= 0) & (edges < len(window))).all()
    kept = np.concatenate([window.edges[SKIP] + window.start for window in found]).tolist()
    assert sorted(kept) == sorted([i, j] for i, j in skips.tolist() if owner[i] == owner[j])
    assert batch.n_dropped == len(skips) - len(kept) > 0


def test_edges_that_are_dropped_are_warned_of(load_trained, texts, monkeypatch):
    monkeypatch.setattr(model, "MAX_WINDOW_EDGES", 200)
    with pytest.warns(UserWarning, match=r"over 200 edges.*left out \d+ skip edges"):
        load_trained()("".join(texts))


def test_autocasting_in_the_caller_changes_nothing(load_trained, texts):
    nlp = load_trained()
    doc, pipe = nlp.make_doc("".join(texts[:3])), nlp.get_pipe("nsr_ner")
    expected = pipe.factor_graph(doc).unary
    with torch.autocast("cpu"):
        np.testing.assert_array_equal(pipe.factor_graph(doc).unary, expected)
        assert spans(nlp(doc.text)) == spans(load_trained()(doc.text)) != []
        assert pipe.update(sample_examples("dev", nlp)[:2])["nsr_ner"] > 0
