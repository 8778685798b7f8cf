"""The network on a CUDA device, with the kernel on the host."""

from contextlib import contextmanager

import pytest
import spacy
import torch
from thinc.compat import has_cupy_gpu

from tests.support import sample_docs, sample_examples, spans, tiny_nlp, train
from tests.training.tiny import fit_until, tiny_fit

pytestmark = [
    pytest.mark.skipif(
        not (has_cupy_gpu and torch.cuda.is_available()), reason="needs a CUDA device and CuPy"
    ),
    pytest.mark.filterwarnings("ignore:.*is not calibrated"),
]
FLOATS = {"components.nsr_ner.precision": "float32"}
LONGER = {"training.max_steps": 100, "training.eval_frequency": 50}


@contextmanager
def on_gpu():
    spacy.require_gpu()
    try:
        yield
    finally:
        spacy.require_cpu()


def devices(nlp):
    shims = [shim for node in nlp.get_pipe("nsr_ner").model.walk() for shim in node.shims]
    return {weight.device.type for shim in shims for weight in shim.module.parameters()}


def entities(nlp):
    docs = nlp.pipe(doc.text for doc in sample_docs("test", nlp))
    return {(i, *span) for i, doc in enumerate(docs) for span in spans(doc)}


def assert_alike(first, second):
    """The devices round differently, which may tip a close call."""
    assert len(first) > 100
    assert len(first ^ second) <= 0.02 * len(first)


def test_training_lowers_the_loss():
    with on_gpu():
        nlp = tiny_nlp()
        losses = train(nlp, sample_examples("dev", nlp)[:8], epochs=10)
        assert devices(nlp) == {"cuda"}
    assert losses[-1] < losses[0] / 2


def test_a_model_from_the_cpu_finds_the_same_entities_on_the_gpu(trained_path):
    expected = entities(spacy.load(trained_path, config=FLOATS))
    with on_gpu():
        nlp = spacy.load(trained_path, config=FLOATS)
        assert_alike(entities(nlp), expected)
        assert devices(nlp) == {"cuda"}


def test_a_run_resumes_on_the_gpu_and_its_model_loads_on_the_cpu(tmp_path, monkeypatch):
    with on_gpu():
        fit_until(60, monkeypatch, tiny_nlp(), overrides=LONGER, output=tmp_path)
        nlp = tiny_nlp()
        assert tiny_fit(nlp, overrides=LONGER, output=tmp_path, resume=True)["ents_f"] > 0.5
        expected = entities(nlp)
    loaded = spacy.load(tmp_path / "model-best", config=FLOATS)
    assert_alike(entities(loaded), expected)
    assert devices(loaded) == {"cpu"}
