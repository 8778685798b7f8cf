"""project.yml, with each of its commands run in this process."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.cli._util import app as spacy_app
from typer.testing import CliRunner
from weasel.cli import run as weasel_run

from scripts import student
from scripts.__main__ import main
from spacy_nsr.cli import app
from spacy_nsr.config import load_config
from spacy_nsr.training.checkpoints import read_snapshot
from tests.support import ROOT, SAMPLE

SMALL = "training.max_steps=2 components.nsr_ner.model.tok2vec.width=48"


def run_here(command, capture=False):
    _, _, module, *arguments = map(str, command)
    if module == "scripts":
        main(arguments)
    else:
        cli = {"spacy": spacy_app, "spacy_nsr": app, "scripts.student": student.app}[module]
        result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
    return subprocess.CompletedProcess(command, 0)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Runs steps in a copy of the project, and tells whether it trained."""
    shutil.copy(ROOT / "project.yml", tmp_path)
    shutil.copytree(SAMPLE, tmp_path / "assets" / "sample")
    monkeypatch.chdir(tmp_path)
    commands = []

    def record(command, capture):
        commands.append(command)
        run_here(command)

    def run(*steps, **variables):
        commands.clear()
        overrides = {f"vars.{key}": value for key, value in variables.items()}
        for step in steps:
            weasel_run.project_run(tmp_path, step, overrides=overrides)
        return any(command[2:4] == ["scripts", "train"] for command in commands)

    monkeypatch.setattr(weasel_run, "run_command", record)
    return run


def test_the_default_workflow_trains_and_evaluates(project):
    assert project("all", overrides=SMALL)
    for split in ["dev", "test"]:
        assert json.loads(Path(f"metrics/sample-nsr-{split}.json").read_text())
    assert not project("all", overrides=SMALL)


@pytest.mark.filterwarnings("ignore:.*is not calibrated")
def test_training_on_dev_reads_both_sets_and_keeps_the_last_weights(project):
    overrides = f"{SMALL} training.eval_frequency=1"
    project("fetch", "convert", "configure", "train", overrides=overrides, train_on_dev=True)
    run = Path("training/sample/nsr")
    best = spacy.load(run / "model-best")
    data = run / "data"
    for split in ["train.spacy", "dev.spacy"]:
        assert (data / split).read_bytes() == Path("corpus/sample", split).read_bytes()
    assert read_snapshot(run / "checkpoint" / "best.safetensors")[0].facts["step"] == 2
    assert best.get_pipe("nsr_ner").learnt.calibration is None


@pytest.mark.filterwarnings("ignore:.*is not calibrated")
def test_a_config_that_trains_another_component_too_goes_to_spacy_train(project):
    config = load_config("nsr")
    config["nlp"]["pipeline"] = ["senter", "nsr_ner"]
    config["components"]["senter"] = {"factory": "senter"}
    config.to_disk("both.cfg", interpolate=False)
    project("fetch", "convert", "configure", "train", config="both.cfg", overrides=SMALL)
    assert spacy.load("training/sample/nsr/model-best").pipe_names == ["senter", "nsr_ner"]


def test_own_files_and_every_change_trains_again(project, monkeypatch):
    data = Path("Ann's data & more", "één.conll")
    data.parent.mkdir()
    articles = (SAMPLE / "dev.conll").read_text().split("-DOCSTART-")
    data.write_text("-DOCSTART-".join(articles[:4]))
    glove, config = Path("glove.txt"), Path("my config.cfg")
    glove.write_text("the 0.1 0.2 0.3\nof 0.4 0.5 0.6\n")
    shutil.copy(ROOT / "configs" / "nsr.cfg", config)
    variables = dict.fromkeys(["train", "dev", "test"], str(data))
    variables |= {"corpus": "mine", "lang": "xx", "config": str(config), "vectors": str(glove)}
    variables |= {"overrides": SMALL}
    monkeypatch.setattr("scripts.configure.run", run_here)

    def trains():
        return project("fetch", "convert", "configure", "train", **variables)

    def model():
        return spacy.load("training/mine/nsr/model-best")

    assert trains()
    assert model().lang == "xx"
    assert model().vocab.vectors.shape == (2, 3)
    assert not trains()

    glove.write_text("3 2\nthe 0.1 0.2\nof 0.4 0.5\nin 0.7 0.8\n")  # now as fastText writes it
    assert trains()
    assert model().vocab.vectors.shape == (3, 2)

    config.write_text(config.read_text().replace("seed = 0", "seed = 7"))
    assert trains()
    assert model().config["system"]["seed"] == 7

    data.write_text("-DOCSTART-".join(articles[:5]))
    assert trains()


def test_vectors_from_a_pipeline_are_stamped(project):
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("the", np.ones(2, dtype="f"))
    nlp.to_disk("vectors")
    config = Path("training/sample/nsr/config.cfg")
    project("configure", vectors="vectors")
    before = config.read_text()
    assert spacy.util.load_config(config, interpolate=True)["initialize"]["vectors"] == "vectors"
    os.utime("vectors/vocab/vectors", (0, 0))
    project("configure", vectors="vectors")
    assert config.read_text() != before
    with pytest.raises(SystemExit, match="spacy download xx_missing_lg"):
        project("configure", vectors="xx_missing_lg")


@pytest.mark.parametrize("corpus, lang", [("conll02-nl", "nl"), ("conll03-de", "de")])
def test_language_and_paths_follow_from_the_corpus(project, corpus, lang):
    project("configure", corpus=corpus, name="run")
    config = spacy.util.load_config(f"training/{corpus}/run/config.cfg", interpolate=True)
    assert config["nlp"]["lang"] == lang
    assert config["corpora"]["dev"]["path"] == f"corpus/{corpus}/dev.spacy"


def test_a_student_is_built_from_raw_text_and_needs_no_vectors(project, tmp_path):
    teacher = spacy.blank("en")
    teacher.add_pipe("entity_ruler").add_patterns([{"label": "WHO", "pattern": "Ana"}])
    teacher.vocab.set_vector("ana", np.ones(8, dtype="f"))
    teacher.to_disk("teacher")
    Path("texts").mkdir()
    for number in range(20):
        Path("texts", f"{number}.txt").write_text(f"On day {number}, Ana rowed home.")
    overrides = f"{SMALL} training.max_steps=30 training.optimizer.learn_rate.warmup_steps=1"
    variables = {"texts": "texts", "teacher": "teacher", "vectors": "teacher"}
    project("student", **variables, overrides=overrides)
    nlp = spacy.load(tmp_path / "training" / "student" / "nsr" / "packed")
    assert not nlp.vocab.vectors.size
    assert [(e.text, e.label_) for e in nlp("On day 21, Ana rowed home.").ents] == [("Ana", "WHO")]
