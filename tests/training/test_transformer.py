import pytest
import spacy

from spacy_nsr.training.run import Run
from tests.pipeline.test_encoders import build, transformer, weights  # noqa: F401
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
