import json

import numpy as np
import pytest
import spacy
from spacy import util
from spacy.training import Example
from typer.testing import CliRunner

from spacy_nsr.cli import app
from tests.support import SAMPLE, TINY
from tests.training.tiny import SCHEDULE, TOK2VEC, weights


def flags(settings):
    return [f"--{key}={json.dumps(value)}" for key, value in settings.items()]


QUICK = flags(SCHEDULE | {"training.max_steps": 2})
SMALL = flags(util.dict_to_dot({"components": {"nsr_ner": TINY}}))


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    articles = (SAMPLE / "train.conll").read_text().split("-DOCSTART-")
    (tmp_path / "train.conll").write_text("-DOCSTART-".join(articles[:13]))

    def run(*arguments, status=0):
        command = ["train", "train.conll", "--output", "out", *QUICK, *map(str, arguments)]
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def base(tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe("sentencizer", config={"punct_chars": ["."]})
    nlp.add_pipe("ner", config={"model": {"tok2vec": TOK2VEC}})
    nlp.add_pipe("entity_ruler")
    gold = {"entities": [(0, 5, "DATE"), (6, 10, "GPE")]}
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("Today Oslo"), gold)])
    nlp.get_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": "xyz"}])
    nlp.to_disk(tmp_path / "base")
    return nlp


@pytest.fixture
def vectors(tmp_path):
    nlp = spacy.blank("xx")
    nlp.vocab.set_vector("the", np.ones(4, dtype="f"))
    nlp.to_disk(tmp_path / "vectors")
    return "vectors"


def test_from_a_config_whose_saved_copy_describes_the_run(train, vectors):
    output = train("--dev", "train.conll", "--lang", "xx", "--vectors", vectors, *SMALL)
    assert "Saved the pipeline to out" in output
    nlp = spacy.load("out/model-best")
    assert nlp.lang == "xx"
    assert nlp.vocab.has_vector("the")
    assert nlp.get_pipe("nsr_ner").labels == ("LOC", "ORG", "PER")
    config = nlp.config.interpolate()
    assert config["corpora"]["dev"]["path"] == "train.conll"
    assert config["initialize"]["vectors"] == vectors
    assert config["training"]["max_steps"] == 2
    assert config["components"]["nsr_ner"]["model"]["unary_width"] == TINY["model"]["unary_width"]


def test_resume_and_force(train):
    assert "holding out 1 of 12 documents" in train(*SMALL)
    assert "--resume" in train(*SMALL, status=1)
    assert "Resuming at step 0" in train(*SMALL, "--resume")
    assert "width is not the same" in train("--resume", status=1)
    assert "Resuming" not in train(*SMALL, "--force")
    assert "its own base" in train("--base", "out/model-best", "--force", status=1)


def test_on_a_base_it_takes_the_place_of_ner(train, base, vectors):
    output = train("--base", "base", "--vectors", vectors, *SMALL)
    assert "Disabled the base's 'ner'" in output
    assert "DATE, GPE" in output
    nlp = spacy.load("out/model-best")
    assert nlp.pipe_names == ["sentencizer", "nsr_ner", "entity_ruler"]
    assert nlp.disabled == ["ner"]
    assert nlp.vocab.has_vector("the")
    assert nlp.meta["name"] != base.meta["name"]
    assert weights(nlp, base.pipe_names) == weights(spacy.load("base"))
    assert "Resuming" in train("--base", "base", "--vectors", vectors, *SMALL, "--resume")


def test_a_base_that_has_the_component_trains_on(train, trained_path):
    output = train("--base", trained_path, "--components.nsr_ner.min_confidence", "0.25")
    assert "Before training" in output
    nlp = spacy.load("out/model-best")
    assert nlp.pipe_names == ["nsr_ner"]
    assert nlp.get_pipe("nsr_ner").min_confidence == 0.25


def test_reader_flags_reach_the_reader(train):
    assert "train.conll" in train(*SMALL, "--tag-column", "7", status=1)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--dev", "missing.conll"], "missing.conll"),
        (["--config", "nsrr"], "no config 'nsrr'"),
        (["--base", "missing"], "Cannot find the pipeline"),
        (["--base", "blank:en", "--lang", "nl"], "the base's is 'en'"),
        (["--base", "vectors", "--vectors", "vectors"], "The base has vectors"),
        (["--vectors", "train.conll"], "spacy init vectors"),
        (["--vectors", "missing"], "missing"),
        (["--lang", "klingon"], "klingon"),
        (["--epochs", "3"], "'--epochs' is neither an option"),
        (["dev.conll"], "'dev.conll' is neither an option"),
        (["--training.patience"], "has no value"),
        (["--training.patience", "soon"], "'training.patience' is 'soon'"),
        (["--trainig.patience", "3"], "trainig"),
        (["--paths.dev", "train.conll"], "--dev"),
        (["--resume", "--force"], "Choose one"),
    ],
)
def test_bad_arguments(train, vectors, arguments, message):
    assert message in train(*arguments, status=1)
