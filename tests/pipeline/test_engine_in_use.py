"""The component on the native engine: the same answers, whatever happens around it."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from spacy.tokens import Span
from thinc.api import Adam

from spacy_nsr.ml import engine, model
from spacy_nsr.native import extension
from spacy_nsr.pipeline import tagger
from tests.crf.gil import lets_python_run
from tests.support import sample_docs, sample_examples, tiny_nlp, train

pytestmark = pytest.mark.filterwarnings("ignore:.*is not calibrated", "ignore:.*several windows")


@pytest.fixture
def texts(trained_nlp):
    return [doc.text for doc in sample_docs("test", trained_nlp)]


def output(docs):
    return [[(e.start, e.end, e.label_, e._.nsr_confidence) for e in doc.ents] for doc in docs]


def assert_like_pytorch(nlp, make_docs, atol=0.01):
    ours = output(nlp.pipe(make_docs()))
    pipe = nlp.get_pipe("nsr_ner")
    assert pipe.tagger.engine
    with mock.patch.object(type(pipe), "tagger", replace(pipe.tagger, engine=None)):
        theirs = output(nlp.pipe(make_docs()))
    assert [[e[:3] for e in ents] for ents in ours] == [[e[:3] for e in ents] for ents in theirs]
    confidences = ([e[3] or 0 for ents in docs for e in ents] for docs in (ours, theirs))
    np.testing.assert_allclose(*confidences, atol=atol)
    return ours


def test_the_default_model_predicts_without_pytorch(load_trained, texts):
    nlp = load_trained()
    assert nlp(texts[0]).ents
    assert [layer.shims[0]._model for layer in nlp.get_pipe("nsr_ner").model.layers] == [None] * 2


@pytest.mark.parametrize("precision", ["float32", "int16"])
def test_entities_are_pytorchs(simd, load_trained, texts, precision, monkeypatch):
    monkeypatch.setattr(model, "MAX_WINDOW_EDGES", 500)
    monkeypatch.setattr(tagger, "_MAX_ENGINE_PART", 1500)
    nlp = load_trained(precision=precision)

    def make_docs():
        docs = list(map(nlp.make_doc, ["", "\n", "Torvin", *texts[:9], "\n".join(texts)]))
        for doc in docs[-3:]:
            ents = [Span(doc, 3, 5, "LOC"), Span(doc, 9, 10, "OTHER")]
            doc.set_ents(ents, blocked=[doc[20:22]])
        return docs

    assert len(assert_like_pytorch(nlp, make_docs)[-1]) > 100


def test_precision_chooses_the_arithmetic(load_trained, texts):
    auto, integers, floats = (
        output(load_trained(precision=name).pipe(texts)) for name in ("auto", "int16", "float32")
    )
    assert auto == integers != floats


def test_confidences_depend_on_neither_batch_threads_nor_cache(load_trained, texts, monkeypatch):
    expected = output(load_trained().pipe(texts))
    monkeypatch.setattr(engine, "CACHE_BYTES", 100_000)
    nlp = load_trained(n_threads=3)
    with ThreadPoolExecutor(4) as pool:
        assert output(pool.map(nlp, texts * 3)) == expected * 3
    assert output(nlp.pipe(texts[::-1] * 3)) == expected[::-1] * 3
    assert output(pickle.loads(pickle.dumps(nlp)).pipe(texts)) == expected
    for text, entities in zip(texts, expected, strict=True):
        with nlp.memory_zone():
            assert output([nlp(text)]) == [entities]


def test_on_threads_an_error_goes_to_the_handler_and_later_batches_go_on(load_trained, texts):
    nlp, texts = load_trained(n_threads=2), [" ".join(texts), " ".join(texts), "", "Stop"] * 2
    pipe, failed = nlp.get_pipe("nsr_ner"), []
    expected = output(map(nlp, texts[:3]))
    rule = pipe.skip_edges
    pipe.skip_edges = lambda doc: 1 / 0 if doc.text == "Stop" else rule(doc)
    with pytest.raises(ZeroDivisionError):
        list(nlp.pipe(texts))
    nlp.set_error_handler(lambda name, _, docs, error: failed.append((name, len(docs))))
    assert output(nlp.pipe(texts[:-1], batch_size=4)) == expected
    assert failed == [("nsr_ner", 4)]


def test_the_engine_follows_every_change_of_weights(load_trained, texts):
    nlp, optimizer = load_trained(precision="float32"), Adam(0.002, use_averages=True)
    pipe, seen = nlp.get_pipe("nsr_ner"), []

    def check():
        # The evidence, since this model's confidences are all 1 once they are not calibrated.
        docs = list(map(nlp.make_doc, texts[:4]))
        seen.append(pipe.tagger.search(docs).evidence.tolist())
        theirs = replace(pipe.tagger, engine=None).search(docs).evidence
        np.testing.assert_allclose(seen[-1], theirs, atol=0.02)

    saved = pipe.to_bytes()
    check()
    for _ in range(3):
        nlp.update(sample_examples("dev", nlp)[:2], sgd=optimizer)
    check()
    with nlp.use_params(optimizer.averages):
        check()
    check()
    with torch.no_grad():
        pipe.model.layers[0].shims[0].module.shapes.weight.mul_(0.5)
    check()
    pipe.from_bytes(saved)
    check()
    assert [seen.index(evidence) for evidence in seen] == [0, 1, 2, 1, 4, 0]


def test_tagging_during_a_step_leaves_no_stale_engine(load_trained, texts):
    nlp, adam = load_trained(), Adam(0.01)

    def optimizer(*arguments, lr_scale):
        nlp(texts[0])  # as another thread might
        return adam(*arguments)

    nlp.update(sample_examples("dev", nlp)[:2], sgd=False)
    nlp.get_pipe("nsr_ner").model.finish_update(optimizer)
    assert output(nlp.pipe(texts)) == output(tiny_nlp().from_bytes(nlp.to_bytes()).pipe(texts))


def test_the_engine_follows_a_change_of_vectors():
    nlp, rng = tiny_nlp(precision="float32"), np.random.default_rng(0)
    for word in ("said", "plan", "ready"):
        nlp.vocab.set_vector(word, rng.normal(size=8).astype("f"))
    examples = sample_examples("dev", nlp)[:2]
    train(nlp, examples, epochs=40)
    pipe, doc = nlp.get_pipe("nsr_ner"), examples[0].predicted
    before = pipe.tagger.search([doc]).evidence
    nlp.vocab.set_vector(examples[0].reference.ents[0][0].text, rng.normal(size=8).astype("f"))
    after = pipe.tagger.search([doc]).evidence
    assert not np.array_equal(before, after)
    np.testing.assert_array_equal(
        after, pickle.loads(pickle.dumps(pipe)).tagger.search([doc]).evidence
    )


def test_the_engine_releases_the_gil(trained_nlp, texts, monkeypatch):
    # A profiler is told of the call of a function of the extension, but not of a bound method.
    native, unbound = extension().Engine, extension().Engine.search.__func__
    monkeypatch.setattr(native, "search", lambda *arguments: unbound(*arguments))
    docs = list(map(trained_nlp.make_doc, texts))
    assert lets_python_run(lambda: trained_nlp.get_pipe("nsr_ner").predict(docs))


def test_pytorch_keeps_to_n_threads_and_the_hosts_setting_stays(load_trained):
    nlp, before, counts = load_trained(), torch.get_num_threads(), []
    heads = model.heads_shim(nlp.get_pipe("nsr_ner").model).module
    heads.register_forward_pre_hook(lambda *_: counts.append(torch.get_num_threads()))
    torch.set_num_threads(3)
    try:
        nlp.update(sample_examples("dev", nlp)[:1])
        replace(nlp.get_pipe("nsr_ner").tagger, engine=None)([nlp.make_doc("Torvin")])
        assert (counts, torch.get_num_threads()) == ([1, 1], 3)
    finally:
        torch.set_num_threads(before)
