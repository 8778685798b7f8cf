"""tests/saved/run-N is what the release of format N left of `COMMAND`, interrupted at step 65."""

import json
import shutil
from pathlib import Path

import pytest
import spacy
from spacy import util
from typer.testing import CliRunner

from spacy_nsr import fit
from spacy_nsr.cli import app
from spacy_nsr.training.checkpoints import read_snapshot
from spacy_nsr.training.loop import Run
from tests.support import ROOT, SAMPLE
from tests.training.tiny import weights

ENCODER = {"width": 20, "char_filters": 8, "word_width": 4, "topic_width": 4}
MODEL = {"unary_width": 8, "transition_width": 2, "skip_width": 2, "tok2vec": ENCODER}
TRAINING = {
    "training.max_steps": 90,
    "training.eval_frequency": 30,
    "training.batcher.size": 150,
    "training.optimizer.learn_rate.initial_rate": 0.03,
    "training.optimizer.learn_rate.warmup_steps": 2,
}
SETTINGS = util.dict_to_dot({"components": {"nsr_ner": {"model": MODEL}}}) | TRAINING
COMMAND = ["train", "train.conll", "-o", "run", *(f"--{k}={v}" for k, v in SETTINGS.items())]


# The release's own score at step 60, and its defaults.
THEN = {
    1: (0.5614, "spacy_nsr.SkipChain.v1", "spacy_nsr.NextMentions.v1"),
    2: (0.4, "spacy_nsr.SkipChain.v2", "spacy_nsr.Repeats.v1"),
}


@pytest.fixture(autouse=True, params=THEN, ids="format {}".format)
def version(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    articles = (SAMPLE / "train.conll").read_text().split("-DOCSTART-")
    Path("train.conll").write_text("-DOCSTART-".join(articles[:21]))
    for name in "run", "copy":
        shutil.copytree(ROOT / "tests" / "saved" / f"run-{request.param}", name)
    return request.param


def resume(*arguments, status=0):
    result = CliRunner().invoke(app, [*COMMAND, "--resume", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_the_same_command_goes_on_with_the_defaults_of_then(version):
    f1, architecture, rule = THEN[version]
    then = read_snapshot(Path("run/checkpoint/last.safetensors"))[0].facts
    output = resume()
    assert "Resuming at step 60" in output and "changed" not in output
    now = read_snapshot(Path("run/checkpoint/last.safetensors"))[0].facts
    assert (now["next_step"], now["settings"]) == (90, then["settings"])
    curve = {
        point["step"]: point["dev_f"] for point in json.loads(Path("run/curve.json").read_text())
    }
    assert curve[60] == pytest.approx(f1, 1e-3)  # That needs the weights and the optimizer's state.
    nlp = spacy.load("run/model-best")
    block = nlp.get_pipe_config("nsr_ner")
    assert (block["model"]["@architectures"], block["skip_edges"]["@misc"]) == (architecture, rule)
    assert nlp.meta["performance"]["ents_f"] > f1 - 1e-3


def test_sizes_that_the_command_leaves_out_are_the_runs_own():
    command = [word for word in COMMAND if not word.startswith("--components.")]
    result = CliRunner().invoke(app, [*command, "--resume"], catch_exceptions=False)
    assert "Resuming at step 60" in result.output and "changed" not in result.output
    config = util.load_config("run/model-best/config.cfg")
    model = util.dict_to_dot(config["components"]["nsr_ner"]["model"])
    assert util.dict_to_dot(MODEL).items() <= model.items()


def test_fit_goes_on_too_and_may_be_interrupted_again(monkeypatch):
    def go_on(output):
        nlp = spacy.blank("en")
        nlp.add_pipe("nsr_ner", config={"model": MODEL})
        fit(nlp, "train.conll", overrides=TRAINING, output=output, resume=True)
        assert nlp.get_pipe("nsr_ner").labels == ("LOC", "ORG", "PER")
        return weights(nlp), read_snapshot(Path(output, "checkpoint/last.safetensors"))[0].weights

    def fail(run, step, epoch):
        if step == 90:
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Run, "_before_update", fail)
        go_on("run")
    assert go_on("run") == go_on("copy")


def test_the_users_changes_are_still_noticed():
    assert "unary_width is not the same" in resume(
        "--components.nsr_ner.model.unary_width=9", status=1
    )
    assert "max_steps from 90 to 61" in resume("--training.max_steps=61")
