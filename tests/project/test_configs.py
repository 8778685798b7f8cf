"""Every shipped config, through spaCy's own training."""

import io

import numpy as np
import pytest
import spacy
from spacy.training.initialize import init_nlp
from spacy.training.loop import train

from spacy_nsr.config import load_config
from tests.pipeline.test_encoders import transformer  # noqa: F401
from tests.support import ROOT, SAMPLE, sample_docs

pytestmark = pytest.mark.filterwarnings("ignore:.*(has no word vectors|is not calibrated)")

# tests/flair has the one that is left out.
NAMES = sorted({path.stem for path in (ROOT / "configs").glob("*.cfg")} - {"nsr_flair"})
MODEL = "components.nsr_ner.model"
TRANSFORMERS = {
    "nsr_transformer": "components.transformer.model",
    "nsr_contextual": f"{MODEL}.tok2vec.contextual",
}


@pytest.mark.parametrize("name", NAMES)
def test_it_trains_and_its_saved_pipeline_gives_the_same_output(name, request, tmp_path):
    overrides = {f"paths.{split}": str(SAMPLE / "dev.conll") for split in ("train", "dev")}
    overrides |= {"training.max_steps": 3, "training.eval_frequency": 3}
    if name in TRANSFORMERS:
        overrides[f"{TRANSFORMERS[name]}.name"] = request.getfixturevalue("transformer")["name"]
    if name != "nsr_transformer":
        overrides[f"{MODEL}.tok2vec.width"] = 80
    overrides["training.optimizer.use_averages"] = False  # so that `nlp` has the saved weights
    nlp = init_nlp(load_config(name, overrides))
    text = sample_docs("test", nlp)[0].text
    train(nlp, tmp_path, stdout=io.StringIO(), stderr=io.StringIO())
    pipelines = nlp, spacy.load(tmp_path / "model-last")
    trained, saved = (p.get_pipe("nsr_ner").factor_graph(p(text)).unary for p in pipelines)
    np.testing.assert_allclose(trained, saved, atol=1e-6)
    assert len(set(saved[:, 0].tolist())) > 10  # The heads start out all zero.


def test_the_softmax_is_a_choice_for_each_token_alone():
    overrides = {f"paths.{split}": str(SAMPLE / "dev.conll") for split in ("train", "dev")}
    overrides |= {"training.max_steps": 5, f"{MODEL}.tok2vec.width": 16}
    nlp = init_nlp(load_config("bilstm_softmax", overrides))
    train(nlp, stdout=io.StringIO(), stderr=io.StringIO())
    graph = nlp.get_pipe("nsr_ner").factor_graph(nlp.make_doc("Shares in Kelaford rose ."))
    assert set(graph.pairwise.ravel().tolist()) == {0, float("-inf")}
