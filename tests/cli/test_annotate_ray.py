"""`annotate --ray` on a real Ray on this machine. It is slow to start, so there are two runs."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
import spacy
from spacy.language import Language
from typer.testing import CliRunner

from spacy_nsr.annotation import Annotator
from spacy_nsr.annotation.ray_job import _Worker, pool_sizes
from spacy_nsr.annotation.ray_session import prepare_ray
from spacy_nsr.cli import app
from spacy_nsr.corpus.records import Record
from tests.support import ROOT, sample_examples

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason="needs the extra `ray`")

# The workers find this component by its entry point. It notes each load, and dies once.
PLUGIN = """
import os, pathlib, signal
import ray  # as a plugin may, before the job starts it
from spacy.language import Language

HERE = pathlib.Path(__file__).parent

@Language.factory("test_ray_mortal")
def make_mortal(nlp, name):
    if ray.is_initialized():
        with (HERE / "loads").open("a") as file:
            print(os.getpid(), ray.util.get_node_ip_address(), pathlib.Path.home(), file=file)

    def mortal(doc):
        if doc.text == "Die here." and not (HERE / "died").exists():
            (HERE / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return doc

    return mortal
"""

# Each Python process of the job notes its start, and notes and refuses any address but loopback.
GUARD = """
import pathlib, sys

def note(name, line):
    with pathlib.Path(__file__).with_name(name).open("a") as file:
        print(line, file=file)

def guard(event, args):
    if event == "socket.getaddrinfo":
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1"):
        note("refused", host)
        raise OSError("only loopback")

sys.addaudithook(guard)
note("guarded", sys.orig_argv)
"""

# The head has no CPU, so the worker is on the other node. That has a GPU in name only.
CLUSTER = """
import os, subprocess, sys
from ray.cluster_utils import Cluster

cluster = Cluster()
try:
    cluster.add_node(num_cpus=0, num_gpus=0, include_dashboard=False)
    cluster.add_node(num_cpus=1, num_gpus=1)
    sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "RAY_ADDRESS": cluster.address}))
finally:
    cluster.shutdown()
"""
NO_GPU = """
import os, pathlib, spacy

def require_gpu(number):
    pathlib.Path(__file__).with_name("gpu").write_text(os.environ["CUDA_VISIBLE_DEVICES"])

spacy.require_gpu = require_gpu
"""


def run_guarded(arguments, folder, home, **variables):
    """Run Python with a home folder of its own, and keep it and its children to loopback."""
    (folder / "sitecustomize.py").write_text(GUARD)
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "CUDA_"))}
    environment |= {"HOME": home, "RAY_TMPDIR": home, "RAY_worker_niceness": "0", **variables}
    environment["PYTHONPATH"] = os.pathsep.join([str(folder), str(ROOT)])
    command = [sys.executable, *map(str, arguments)]
    run = subprocess.run(
        command, env=environment, capture_output=True, encoding="utf-8", timeout=500
    )
    assert run.returncode == 0, run.stderr
    assert not (folder / "refused").exists(), (folder / "refused").read_text()
    return run


@Language.component("test_ray_mortal")
def immortal(doc):
    return doc


def test_a_batch_is_given_up_after_three_attempts():
    import pyarrow

    worker = _Worker(Annotator("blank:xx", "jsonl"), lambda number: number, {})
    batches = [pickle.dumps((number, [Record("in:1", "a", 1, {})])) for number in (3, 4)]
    [third], fourth = map(
        pickle.loads, worker(pyarrow.table({"data": batches}))["data"].to_pylist()
    )
    assert third == (b'{"text": "a", "spans": []}\n', 0, b"")
    assert type(fourth) is ValueError  # which ends the job, even with --skip-bad
    assert str(fourth).startswith("in:1: 3 workers died")


@pytest.mark.parametrize(
    ("workers", "resources", "use_gpu", "sizes"),
    [
        (32, {"CPU": 4}, False, (4, 32, 32)),
        (2, {"CPU": 4}, False, (2, 2, 2)),
        (None, {"CPU": 4}, False, (1, 1, 100)),
        (2, {"CPU": 4}, True, (1, 2, 2)),
    ],
)
def test_a_cluster_is_asked_for_all_the_workers(
    monkeypatch, caplog, workers, resources, use_gpu, sizes
):
    from ray.data import ActorPoolStrategy

    monkeypatch.setenv("RAY_ADDRESS", "auto")  # Nothing connects.
    pool = ActorPoolStrategy(**pool_sizes(workers, 100, resources, use_gpu))
    assert (pool.min_size, pool.initial_size, pool.max_size) == sizes
    assert ("if the cluster grows" in caplog.text) == (sizes[0] < sizes[1])
    monkeypatch.delenv("RAY_ADDRESS")
    with pytest.raises(ValueError, match="no GPU"):
        pool_sizes(workers, 100, resources, use_gpu=True)


def test_the_output_is_identical_though_a_worker_is_killed(trained_path, tmp_path):
    (tmp_path / "mortal.py").write_text(PLUGIN)
    package = tmp_path / "mortal-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: mortal\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[spacy_factories]\nmortal = mortal:make_mortal\n")
    nlp = spacy.load(trained_path)
    nlp.add_pipe("test_ray_mortal")
    nlp.to_disk(tmp_path / "model")
    texts = [example.text for example in sample_examples("dev", nlp)][:12]
    records = [{"text": text, "meta": [i, str(i)][i % 2]} for i, text in enumerate(texts)]
    records[5:5] = [{"text": "Die here."}, {"no text": 1}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))

    arguments = ["annotate", str(tmp_path / "model"), str(tmp_path / "in.jsonl"), "-"]
    arguments += ["--batch-size", "2", "--skip-bad"]
    expected = CliRunner().invoke(app, arguments).stdout
    assert len(expected.splitlines()) == 13 and '"confidence": 0.' in expected

    with tempfile.TemporaryDirectory() as home:  # short, for the paths of Ray's sockets
        run = run_guarded(["-m", "spacy_nsr", *arguments, "--ray", "-n", 2], tmp_path, home)
        logs = "".join(map(Path.read_text, Path(home).glob("ray/session_latest/logs/dash*.log")))

    assert run.stdout == expected
    assert "deprecated" not in run.stderr
    assert "in.jsonl:7: the record has no field 'text'" in run.stderr
    assert (tmp_path / "died").exists()
    loads = [line.split() for line in (tmp_path / "loads").read_text().splitlines()]
    assert 2 <= len(loads) == len({pid for pid, *_ in loads}) <= 3
    assert {tuple(rest) for _, *rest in loads} == {("127.0.0.1", home)}
    # The API server is the process that would probe for a cloud, before it logs this.
    assert "Usage reporting is disabled" in logs
    assert "dashboard.py" in (tmp_path / "guarded").read_text()


def test_a_job_redacts_on_the_gpu_of_another_node(tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Ana Reis"}])
    nlp.to_disk(tmp_path / "model")
    (tmp_path / "no_gpu.py").write_text(NO_GPU)
    (tmp_path / "in.csv").write_text("by,text\nBo,Ana Reis rows\nBo,Mail bo@x.org now\n")
    job = [sys.executable, "-m", "spacy_nsr", "annotate", tmp_path / "model", tmp_path / "in.csv"]
    job += ["-", "--ray", "--redact", "-g", 0, "--batch-size", 1, "--code", tmp_path / "no_gpu.py"]
    with tempfile.TemporaryDirectory() as home:
        # As in `ray_session.py`, these keep Ray from looking for its address and its cloud.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        local = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
        # A cluster that `ray.init` did not start reports that statistics are off, if it has a URL.
        local["RAY_USAGE_STATS_REPORT_URL"] = ""
        run = run_guarded(["-c", CLUSTER, *job], tmp_path, home, **local)
    records = list(map(json.loads, run.stdout.splitlines()))
    assert [record["text"] for record in records] == ["[PER] rows", "Mail [EMAIL] now"]
    assert "Bo" not in run.stdout
    assert (tmp_path / "gpu").read_text() == "0"


def test_ray_client_is_refused_before_anything_connects(monkeypatch):
    monkeypatch.setattr(os, "environ", {"RAY_ADDRESS": "ray://"})
    with pytest.raises(ValueError, match="on a node of the cluster, with RAY_ADDRESS=auto"):
        prepare_ray()


def test_a_ray_that_can_no_longer_be_kept_local_is_refused(monkeypatch):
    pytest.importorskip("ray")
    monkeypatch.setattr(os, "environ", {})
    with pytest.raises(ValueError, match="before it could be kept to this machine"):
        prepare_ray()
