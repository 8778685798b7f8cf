import errno
import io
import os
import shutil
import signal
from pathlib import Path

import pytest

from spacy_nsr import progress
from spacy_nsr.output import replacing, write_file, write_pipeline
from tests.support import ROOT


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*.*")
        if path.is_file()
    }


def killed(job):
    if not (child := os.fork()):
        job(lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        os._exit(0)
    assert os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGKILL


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), write_file(path, force=True) as file:
        file.write("new")
        file.flush()
        assert path.read_text() == "old"
        raise KeyboardInterrupt
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_a_file_is_replaced_only_by_force(tmp_path):
    path = tmp_path / "gold.jsonl"
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="--force"), write_file(path, force=False):
        pytest.fail("The work began.")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "mine")]


def test_links_and_permissions_are_kept(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with write_file(link, force=False) as file:
        file.write("é")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == ("é".encode(), 0o600)


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    for path, cause in (tmp_path, "is a folder"), (tmp_path / "file" / "out", "Cannot write .*out"):
        with pytest.raises(OSError, match=cause), write_file(path, force=True):
            pass


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EFBIG])
def test_a_lack_of_room_names_the_output(tmp_path, number):
    match = f"out.txt: {os.strerror(number)}"
    with pytest.raises(OSError, match=match), write_file(tmp_path / "out.txt", force=False):
        raise OSError(number, os.strerror(number))


def test_a_second_writer_is_refused_and_harms_nothing(tmp_path):
    path = tmp_path / "out.txt"
    with write_file(path, force=False) as file:
        file.write("first")
        with pytest.raises(FileExistsError, match="another run"), write_file(path, force=True):
            pass
    assert path.read_text() == "first"


def test_the_next_run_clears_up_after_a_kill(tmp_path):
    def job(interrupt):
        with write_file(tmp_path / "out.txt", force=False) as file:
            file.write("text")
            file.flush()
            interrupt()

    killed(job)
    assert not (tmp_path / "out.txt").exists()
    job(lambda: None)
    assert [path.name for path in tmp_path.iterdir()] == ["out.txt"]


def test_a_folder_survives_a_kill_between_its_two_moves(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "old.txt").touch()

    def job(interrupt):
        with replacing(folder) as draft:
            draft.mkdir()
            Path.replace = interrupt

    killed(job)
    with pytest.raises(KeyboardInterrupt), replacing(folder):
        raise KeyboardInterrupt
    assert sorted(tmp_path.rglob("*")) == [folder, folder / "old.txt"]


@pytest.mark.parametrize(
    ("removed", "added", "force", "cause"),
    [
        (None, None, False, "--force"),
        (None, "notes.txt", True, "notes.txt"),
        ("meta.json", "notes.txt", True, "no saved pipeline"),
    ],
)
def test_no_more_than_a_pipeline_is_given_up(tmp_path, removed, added, force, cause):
    folder = shutil.copytree(ROOT / "tests/saved/format-2", tmp_path / "model")
    if removed:
        (folder / removed).unlink()
    if added:
        (folder / added).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=cause), write_pipeline(folder, [], force=force):
        pytest.fail("The work began.")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["/tmp/elsewhere", "../up", "..", ".", "/", "a/b", "", "vocab"])
def test_a_component_that_is_named_like_a_path_is_refused(tmp_path, name):
    with (
        pytest.raises(ValueError, match="rename_pipe"),
        write_pipeline(tmp_path / "model", ["ner", name], force=True),
    ):
        pytest.fail("The work began.")


def test_a_log_gets_progress_as_plain_lines(monkeypatch):
    monkeypatch.setattr("sys.stderr", log := io.StringIO())
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    assert list(progress.with_progress("ab", "Reading", 2)) == ["a", "b"]
    assert log.getvalue() == "Reading: 1 of 2 docs\nReading: 2 of 2 docs\n"
