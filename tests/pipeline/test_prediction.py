import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import spacy
import torch
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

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
        *pipe.learnt.scheme.read_spans(map_decode(graph).labels, np.zeros(len(doc), bool)),
        strict=True,
    )
    assert [(i, j + 1, pipe.labels[k]) for i, j, k in found] == spans(trained_nlp(doc))
    for text, n_tokens in ("", 0), ("\n", 1), ("Torvin", 1):
        graph = pipe.factor_graph(trained_nlp.make_doc(text))
        assert (graph.unary.shape, graph.pairwise.shape) == ((n_tokens, 13), (0, 13, 13))


def test_edges_that_are_dropped_are_warned_of(load_trained, texts, monkeypatch):
    monkeypatch.setattr(model, "MAX_WINDOW_EDGES", 200)
    with pytest.warns(UserWarning, match=r"over 200 edges.*without the skip edges"):
        load_trained()("".join(texts))


@contextmanager
def doubles_by_default():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("callers_choice", [partial(torch.autocast, "cpu"), doubles_by_default])
def test_the_callers_number_types_change_nothing(load_trained, texts, callers_choice):
    def answers():
        nlp = load_trained()
        doc, pipe = nlp.make_doc("".join(texts[:3])), nlp.get_pipe("nsr_ner")
        evidence = replace(pipe.tagger, engine=None).search([doc]).evidence.tolist()
        found = spans(nlp(doc))
        pipe.add_label("NEW")
        assert found and pipe.update(sample_examples("dev", nlp)[:2], drop=0.2)["nsr_ner"] > 0
        return found, evidence

    with callers_choice():
        found = answers()
    assert found == answers()


def from_a_bare_vocab(doc):
    return next(DocBin().from_bytes(DocBin(["ORTH"], docs=[doc]).to_bytes()).get_docs(Vocab()))


@pytest.mark.parametrize("move", [from_a_bare_vocab, lambda doc: pickle.loads(pickle.dumps(doc))])
@pytest.mark.parametrize("decoder", ["spacy_nsr.MapDecoder.v1", "spacy_nsr.GibbsDecoder.v1"])
def test_the_docs_vocab_changes_no_answer_now_or_later(load_trained, texts, move, decoder):
    fresh, nlp = (load_trained(decoder={"@misc": decoder}) for _ in range(2))
    expected, other = [spans(fresh(text)) for text in texts[:5]], spacy.blank("de")
    docs = [move(Doc(other.vocab).from_json(nlp.make_doc(text).to_json())) for text in texts[:5]]
    assert [spans(doc) for doc in nlp.pipe(docs)] == expected
    assert [spans(doc) for doc in nlp.pipe(texts[:5])] == expected


def test_sentences_are_set_on_request_and_never_inside_an_entity(load_trained):
    text = "Mr Torvin left . Ashby Pvt . Ltd stayed\n\nNo more . Then"
    assert not load_trained()(text).has_annotation("SENT_START")
    nlp = load_trained(set_sentences=True)
    doc = nlp.make_doc(text)
    doc.ents, doc[-1].is_sent_start = [Span(doc, 4, 8, "ORG")], False
    assert [sentence[0].text for sentence in nlp(doc).sents] == ["Mr", "Ashby", "No"]
    assert not list(nlp("").sents)
