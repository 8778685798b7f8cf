import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import spacy
import torch

from spacy_nsr.training.checkpoints import read_snapshot
from spacy_nsr.training.loop import Run
from spacy_nsr.training.output import RunFolder
from tests.support import ROOT
from tests.training.tiny import first_docs, fit_until, listening_nlp, tiny_fit, tiny_nlp, weights

LAST, BEST = "checkpoint/last.safetensors", "checkpoint/best.safetensors"


def assert_same_checkpoint(first, second):
    one, other = (read_snapshot(path / LAST)[0] for path in (first, second))
    assert one.facts == other.facts
    assert one.weights == other.weights
    assert {key.split(":")[0] for key in one.optimizer} == {"mom1", "mom2", "averages", "nr_update"}
    np.testing.assert_equal(one.optimizer, other.optimizer)


@pytest.mark.parametrize(
    "make_nlp, step", [(tiny_nlp, 0), (tiny_nlp, 3), (tiny_nlp, 12), (listening_nlp, 7)]
)
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch, capsys, make_nlp, step):
    unbroken, resumed = make_nlp(), make_nlp()
    scores = tiny_fit(unbroken, output=tmp_path / "unbroken")
    fit_until(step, monkeypatch, make_nlp(), output=tmp_path / "broken")
    assert tiny_fit(resumed, output=tmp_path / "broken", resume=True) == scores
    assert f"Resuming at step {step // 5 * 5}." in capsys.readouterr().err
    assert weights(resumed) == weights(unbroken)
    assert_same_checkpoint(tmp_path / "unbroken", tmp_path / "broken")


def test_the_curve_counts_the_steps_alone_and_goes_on_after_a_break(tmp_path, monkeypatch):
    clock, update = [0.0], spacy.Language.update

    def tick(seconds, function):
        def timed(*arguments, **options):
            clock[0] += seconds
            return function(*arguments, **options)

        return timed

    monkeypatch.setattr(time, "process_time", lambda: clock[0])
    monkeypatch.setattr(spacy.Language, "update", tick(1, update))
    monkeypatch.setattr(Run, "_evaluate", tick(100, Run._evaluate))
    scores = tiny_fit(tiny_nlp(), output=tmp_path / "unbroken")
    fit_until(7, monkeypatch, tiny_nlp(), output=tmp_path / "broken")
    tiny_fit(tiny_nlp(), output=tmp_path / "broken", resume=True)
    curve, resumed = (json.loads(path.read_text()) for path in tmp_path.glob("*/curve.json"))
    assert curve == resumed
    assert [(p["step"], p["seconds"]) for p in curve] == [(0, 1), (5, 6), (10, 11), (12, 13)]
    assert 13 * 50 < curve[-1]["words"] < 13 * 250
    assert max(point["dev_f"] for point in curve) == round(scores["ents_f"], 5)


def test_callbacks_are_taken_through_the_same_steps_again(tmp_path, monkeypatch):
    """A learning rate that follows the scores has state that only a replay can restore."""
    seen = []

    def watch(nlp, at):
        seen.append((at["step"], at["epoch"], dict(nlp.meta.get("performance", {}))))

    spacy.registry.callbacks.register("tests.watch", func=lambda: watch)
    monkeypatch.setattr(Run, "_evaluate", lambda run: (0, {"ents_f": len(run.history)}))
    options = {"overrides": {"training.before_update": {"@callbacks": "tests.watch"}}}
    tiny_fit(tiny_nlp(), output=tmp_path, **options)
    tiny_fit(tiny_nlp(), output=tmp_path, resume=True, **options)
    assert [step for step, _, _ in seen[:13]] == list(range(13))
    assert seen[13:] == seen[:13]
    assert seen[12][2]["nsr_ner_loss"] > 0


def test_the_best_score_and_the_patience_outlast_the_process(tmp_path, monkeypatch, capsys):
    scores = iter([0.9, 0.1, 0.1, 0.1, 0.1])  # steps 0 and 5, then 5, 10 and 15
    monkeypatch.setattr(Run, "_evaluate", lambda _: (next(scores), {}))
    options = {"overrides": {"training.patience": 15, "training.max_steps": 99}, "output": tmp_path}
    fit_until(7, monkeypatch, tiny_nlp(), **options)
    best = weights(spacy.load(tmp_path / "model-best"))
    tiny_fit(tiny_nlp(), resume=True, **options)
    assert next(scores, None) is None
    assert weights(spacy.load(tmp_path / "model-best")) == best


@pytest.mark.parametrize("force", [False, True])
def test_a_run_resumes_between_any_two_changes_to_the_folder(
    finished_run, tmp_path, monkeypatch, force
):
    """A kill leaves the folder as it is at that moment, so copy it at each such moment."""
    output, copies, saved = tmp_path / "run", [], []
    if force:
        shutil.copytree(finished_run, output)
        saved.append(weights(spacy.load(output / "model-best")))

    def copy_after(function):
        def change(*args):
            result = function(*args)
            copies.append(shutil.copytree(output, tmp_path / str(len(copies))))
            return result

        return change

    def remember(self, nlp, save_model=RunFolder.save_model):
        saved.append(weights(nlp))
        save_model(self, nlp)

    options = {"overrides": {"training.max_steps": 1, "training.eval_frequency": 1}}
    monkeypatch.setattr(Run, "_evaluate", lambda run: (len(run.history), {}))
    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "save_model", remember)
        for name in "replace", "rename":
            patch.setattr(Path, name, copy_after(getattr(Path, name)))
        tiny_fit(tiny_nlp(), output=output, force=force, **options)

    def saved_weights(folder):
        return weights(tiny_nlp().from_disk(folder / "model-best", exclude=["tokenizer"]))

    # Before the first model there is none, and a folder cannot be renamed over another.
    assert sum(not (copy / "model-best").exists() for copy in copies) == (1 if force else 3)
    for copy in copies[-7:] if force else copies:  # A forced run differs only in its end.
        assert not (copy / "model-best").exists() or saved_weights(copy) in saved
        tiny_fit(tiny_nlp(), output=copy, resume=True, **options)
        assert saved_weights(copy) == saved[-1]
        assert {path.name for path in copy.iterdir()} == {"checkpoint", "curve.json", "model-best"}
        assert {path.name for path in copy.glob("checkpoint/[!.]*")} == {
            Path(name).name for name in (LAST, BEST)
        }


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_process_is_resumed_by_another(tmp_path):
    # Every step is saved, so the kill is likely to come while files are being written.
    overrides = {"training.eval_frequency": 1, "training.max_steps": 15}
    code = (
        "import json, sys, torch; from tests.training.tiny import tiny_nlp;"
        "from tests.training.tiny import tiny_fit;"
        "torch.set_num_threads(int(sys.argv[3]));"
        "tiny_fit(tiny_nlp(), output=sys.argv[1], overrides=json.loads(sys.argv[2]))"
    )
    arguments = [tmp_path / "killed", json.dumps(overrides), str(torch.get_num_threads())]
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments],
        cwd=ROOT,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        next(line for line in process.stderr if line.split()[1:2] == ["3"])
        while process.poll() is None and not any(tmp_path.glob("killed/checkpoint/.*.draft")):
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert spacy.load(tmp_path / "killed" / "model-best").get_pipe("nsr_ner").learnt.is_trained
    tiny_fit(tiny_nlp(), output=tmp_path / "killed", overrides=overrides, resume=True)
    tiny_fit(tiny_nlp(), output=tmp_path / "unbroken", overrides=overrides)
    assert_same_checkpoint(tmp_path / "unbroken", tmp_path / "killed")
    left = sorted(path.name for path in (tmp_path / "killed").iterdir())
    assert left == ["checkpoint", "curve.json", "model-best"]


def test_nothing_is_replaced_unasked(tmp_path, trained_path):
    model = shutil.copytree(trained_path, tmp_path / "model-best")
    before = weights(spacy.load(model))
    for resume in [False, True]:
        with pytest.raises(FileExistsError, match="--force"):
            tiny_fit(tiny_nlp(), output=tmp_path, resume=resume)
    with pytest.raises(ValueError, match="no entities"):
        tiny_fit(tiny_nlp(), [], output=tmp_path, force=True)
    assert weights(spacy.load(model)) == before

    nlp = listening_nlp()
    tiny_fit(nlp, output=tmp_path, force=True)
    assert weights(spacy.load(model)) == weights(nlp)
    with pytest.raises(FileExistsError, match="--resume"):
        tiny_fit(tiny_nlp(), output=tmp_path)


def test_resuming_checks_that_it_is_the_same_run(tmp_path):
    options = {"output": tmp_path, "resume": True}
    nlp = tiny_nlp()
    tiny_fit(nlp, **options)  # There is nothing to resume yet, so this starts the run.
    with pytest.raises(ValueError, match="the training data is not the same"):
        tiny_fit(tiny_nlp(), first_docs(nlp, "train", 15), **options)
    with pytest.raises(ValueError, match="the list of components is not the same"):
        tiny_fit(listening_nlp(), **options)
    with pytest.warns(UserWarning, match="max_steps from 12 to 14"):
        tiny_fit(nlp, overrides={"training.max_steps": 14}, **options)
    last = tmp_path / "checkpoint" / "last.safetensors"
    last.write_bytes(last.read_bytes()[:-10])
    with pytest.raises(ValueError, match=r"Cannot resume from .*last\.safetensors"):
        tiny_fit(tiny_nlp(), **options)


def test_a_second_run_is_refused_while_the_first_goes_on(tmp_path, monkeypatch):
    refusals = []

    def intrude(run, step, epoch):
        for options in [{}, {"force": True}, {"resume": True}] * (step == 1):
            with pytest.raises(FileExistsError, match="another run") as refusal:
                tiny_fit(tiny_nlp(), output=tmp_path, **options)
            refusals.append(refusal)

    monkeypatch.setattr(Run, "_before_update", intrude)
    nlp = tiny_nlp()
    tiny_fit(nlp, output=tmp_path)
    assert len(refusals) == 3
    assert weights(spacy.load(tmp_path / "model-best")) == weights(nlp)


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("finished")
    umask = os.umask(0o022)
    try:
        tiny_fit(tiny_nlp(), output=path)
    finally:
        os.umask(umask)
    return path


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_a_forced_run_leaves_the_old_one_until_it_has_finished(finished_run, tmp_path, monkeypatch):
    output = shutil.copytree(finished_run, tmp_path / "run")

    def fill_the_disk(nlp, path, **options):
        (path / "vocab").mkdir(parents=True)
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(spacy.Language, "to_disk", fill_the_disk)
        tiny_fit(listening_nlp(), output=output, force=True)
    assert contents(finished_run).items() <= contents(output).items()
    fit_until(7, monkeypatch, listening_nlp(), output=output, force=True)
    assert contents(finished_run).items() <= contents(output).items()

    nlp = listening_nlp()
    tiny_fit(nlp, output=output, resume=True)
    assert weights(spacy.load(output / "model-best")) == weights(nlp)
    assert read_snapshot(output / BEST)[0].weights == weights(nlp)
    assert not (output / "checkpoint" / "replacement").exists()


def test_force_deletes_nothing_but_a_pipeline(finished_run, tmp_path):
    output = shutil.copytree(finished_run, tmp_path / "run")
    (output / "model-best" / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match=r"notes\.txt"):
        tiny_fit(tiny_nlp(), [], output=output, force=True)


def test_a_components_name_cannot_lead_out_of_the_folder(tmp_path):
    nlp = tiny_nlp()
    nlp.add_pipe("sentencizer", str(tmp_path / "outside"))
    with pytest.raises(ValueError, match="plain name"):
        tiny_fit(nlp, output=tmp_path / "run")
    assert not (tmp_path / "outside").exists()


def test_other_accounts_can_read_the_checkpoint(finished_run):
    assert [(finished_run / name).stat().st_mode & 0o777 for name in (LAST, BEST)] == [0o644] * 2


@pytest.mark.parametrize("name", [LAST, BEST])
@pytest.mark.parametrize("damage", ["weights", "facts"])
def test_a_damaged_checkpoint_is_named(finished_run, tmp_path, name, damage):
    output = shutil.copytree(finished_run, tmp_path / "run")
    data = (output / name).read_bytes()
    zeroed = data[:-9000] + bytes(4096) + data[-9000 + 4096 :]
    (output / name).write_bytes(
        zeroed if damage == "weights" else data.replace(b"step", b"stop", 1)
    )
    with pytest.raises(ValueError, match=f"{name}: it is damaged"):
        tiny_fit(tiny_nlp(), output=output, resume=True)


def test_a_checkpoint_mixed_from_two_runs_is_named(finished_run, tmp_path):
    tiny_fit(tiny_nlp(), output=tmp_path, overrides={"system.seed": 1})
    shutil.copy(finished_run / BEST, tmp_path / BEST)
    with pytest.raises(ValueError, match=f"{BEST}: it does not belong"):
        tiny_fit(tiny_nlp(), output=tmp_path, resume=True)
    (tmp_path / BEST).unlink()
    with pytest.raises(ValueError, match=f"{BEST}: it is missing"):
        tiny_fit(tiny_nlp(), output=tmp_path, resume=True)
