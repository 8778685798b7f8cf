import hashlib

import pytest
import spacy

from spacy_nsr.config import load_config
from spacy_nsr.ml.listeners import check_states
from spacy_nsr.training.loop import Run
from tests.pipeline.test_encoders import build, transformer, weights  # noqa: F401
from tests.support import sample_examples
from tests.training.tiny import tiny_fit


def encoder_weights(nlp):
    if "transformer" in nlp.pipe_names:
        return weights(nlp.get_pipe("transformer").model).tobytes()
    return weights(nlp.get_pipe("nsr_ner").model.get_ref("tok2vec")).tobytes()


@pytest.mark.parametrize("kind", ["transformer listener", "transformer inline"])
def test_a_transformer_is_trained_saved_and_resumed(kind, request, tmp_path, monkeypatch):
    def run(steps, **options):
        nlp, _ = build(kind, request)
        schedule = {"training.max_steps": steps, "training.eval_frequency": 2}
        tiny_fit(nlp, overrides=schedule, **options)
        return nlp

    monkeypatch.setattr(Run, "_evaluate", lambda run: (len(run.history), {}))
    halfway = run(2, output=tmp_path)
    assert halfway.config["training"]["gpu_allocator"] == "pytorch"  # from nsr_transformer.cfg
    with pytest.warns(UserWarning, match="max_steps"):
        run(4, output=tmp_path, resume=True)
    saved = spacy.load(tmp_path / "model-best")
    assert encoder_weights(saved) == encoder_weights(run(4)) != encoder_weights(halfway)


HASHES = " ".join(hashlib.md5(bytes([i])).hexdigest() for i in range(30))


@pytest.mark.parametrize("text", [HASHES, "x" * 90 + "." + "=z" * 400, "ab " * 299 + "c", "\u200b"])
def test_every_token_gets_a_state(text, transformer):  # noqa: F811
    settings = {"components.transformer.model.name": transformer["name"]}
    nlp = spacy.util.load_model_from_config(
        load_config("nsr_transformer", settings), auto_fill=True
    )
    nlp.initialize(lambda: sample_examples("dev", nlp)[:1])
    encoder = nlp.get_pipe("transformer")
    encoder.model.tokenizer.model_max_length = 512
    doc = nlp.make_doc(f"{text} Maria Okafor joined Siemens.")
    listener = nlp.get_pipe("nsr_ner").model.get_ref("tok2vec")
    (states,) = listener.predict([encoder(doc)])
    assert [t.text for t in doc if not states[t.i].any()] == [text] * (text == "\u200b")
    check_states(listener, [doc], [states], states.shape[1], False)
    if text == HASHES:
        encoder.model.attrs["get_spans"] = lambda docs: [[doc[:]] for doc in docs]
        with pytest.raises(ValueError, match=r"no state.*spacy_nsr\.Windows\.v1"):
            check_states(listener, [doc], listener.predict([encoder(doc)]), states.shape[1], False)
