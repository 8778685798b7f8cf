"""Joining a Ray cluster, or starting a Ray that stays on this machine."""

import logging
import os
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# Despite its name, 0 keeps Ray on loopback on any system, with no probe for its own address.
_CLUSTER_VARIABLE = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
_HOME_VARIABLE = "USERPROFILE" if sys.platform == "win32" else "HOME"


def is_local() -> bool:
    return (os.environ.get("RAY_ADDRESS") or "local") == "local"


def prepare_ray() -> None:
    """Set what Ray reads when it is imported, before a pipeline's code can import it."""
    if not (find_spec("ray") and find_spec("pyarrow")):
        raise ValueError("--ray needs Ray Data. In the clone of spacy-nsr: pip install '.[ray]'")
    if "://" in os.environ.get("RAY_ADDRESS", ""):
        raise ValueError(
            "RAY_ADDRESS is a URL, and Ray Data cannot run through Ray Client or the job server. "
            "Run this command on a node of the cluster, with RAY_ADDRESS=auto."
        )
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # Failures reach us as exceptions.
    if not is_local() or ((ray := sys.modules.get("ray")) and ray.is_initialized()):
        return
    if ray and os.environ.get(_CLUSTER_VARIABLE) != "0":
        raise ValueError(
            "Ray was imported before it could be kept to this machine. Set the environment "
            f"variable {_CLUSTER_VARIABLE}=0, or name a cluster in RAY_ADDRESS."
        )
    os.environ.update({_CLUSTER_VARIABLE: "0", "RAY_USAGE_STATS_ENABLED": "0"})


@contextmanager
def connected(workers: int | None) -> Iterator[tuple[Any, dict[str, str]]]:
    """Ray, and the environment variables that a worker must set before it loads the pipeline."""
    import ray
    import ray.data

    if ray.is_initialized():
        yield ray, {}
        return
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    with tempfile.TemporaryDirectory() as home:
        try:
            if not is_local():
                ray.init(os.environ["RAY_ADDRESS"], **quiet)
                yield ray, {}
                return
            # Even with usage statistics off, Ray asks three clouds' metadata services where it
            # runs, unless a cluster config in the home folder says so. So it gets such a home.
            Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
            with _environment({_HOME_VARIABLE: home, "PYTHONUSERBASE": site.getuserbase()}):
                ray.init("local", num_cpus=workers, include_dashboard=False, **quiet)
            yield ray, {_HOME_VARIABLE: str(Path.home())}
        finally:
            ray.shutdown()


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
