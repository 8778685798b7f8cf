"""spaCy's own commands, on our config and on a trained pipeline."""

import json
from pathlib import Path

import pytest
import spacy
from spacy.cli._util import app
from spacy.tokens import DocBin
from thinc.api import Optimizer
from typer.testing import CliRunner

from spacy_nsr.config import config_path
from tests.support import ROOT, SAMPLE, sample_docs

CONFIG = [config_path("nsr"), "--paths.train", SAMPLE / "dev.conll"]
CONFIG += ["--paths.dev", SAMPLE / "test.conll"]
TEXT = "Shares in Kelaford rose by two percent . Opinions on Kelaford remain divided ."


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run


def entities(doc):
    found = [(ent.start, ent.end, ent.label_, round(ent._.nsr_confidence, 6)) for ent in doc.ents]
    assert found
    return found


def test_debug_config(run):
    assert "Config is valid" in run("debug", "config", *CONFIG)


def test_debug_model(run):
    assert "Successfully ended analysis" in run("debug", "model", CONFIG[0], "nsr_ner", *CONFIG[1:])


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.cfg")), ids=lambda path: path.name)
def test_every_shipped_config_makes_its_optimizer(path):
    """`nlp.initialize` and `nlp.update` do so without filling in the config's variables."""
    nlp = spacy.blank("xx")
    nlp.config["training"]["optimizer"] = spacy.util.load_config(path)["training"]["optimizer"]
    assert isinstance(nlp.create_optimizer(), Optimizer)


def test_init_labels(run):
    run("init", "labels", CONFIG[0], "labels", *CONFIG[1:])
    assert json.loads(Path("labels/nsr_ner.json").read_text()) == ["LOC", "ORG", "PER"]


def test_evaluate(run, trained_path):
    DocBin(docs=sample_docs("dev", spacy.blank("en"))).to_disk("dev.spacy")
    run("evaluate", trained_path, "dev.spacy", "--output", "scores.json")
    scores = json.loads(Path("scores.json").read_text())
    assert scores["ents_f"] > 0.5
    assert set(scores["ents_per_type"]) == {"LOC", "ORG", "PER"}


def test_apply(run, trained_path, trained_nlp):
    Path("texts.jsonl").write_text(json.dumps({"text": TEXT}))
    run("apply", trained_path, "texts.jsonl", "out.spacy")
    (doc,) = DocBin().from_disk("out.spacy").get_docs(trained_nlp.vocab)
    assert entities(doc) == entities(trained_nlp(TEXT))


def test_assemble(run, trained_path, trained_nlp):
    config = spacy.blank("en").config
    config["nlp"]["pipeline"] = ["sentencizer", "nsr_ner"]
    config["components"] = {
        "sentencizer": {"factory": "sentencizer"},
        "nsr_ner": {"source": str(trained_path)},
    }
    config.to_disk("assemble.cfg")
    run("assemble", "assemble.cfg", "assembled")
    assert entities(spacy.load("assembled")(TEXT)) == entities(trained_nlp(TEXT))


def test_package(run, trained_path, trained_nlp):
    run("package", trained_path, ".", "--name", "packed", "--version", "1.0.0", "--build", "none")
    folder = Path("en_packed-1.0.0").resolve()
    requirements = json.loads((folder / "meta.json").read_text())["requirements"]
    assert any(item.replace("_", "-").startswith("spacy-nsr") for item in requirements)
    # Installing puts meta.json beside the module.
    (folder / "meta.json").rename(folder / "en_packed" / "meta.json")
    nlp = spacy.util.load_model_from_init_py(folder / "en_packed" / "__init__.py")
    assert entities(nlp(TEXT)) == entities(trained_nlp(TEXT))
