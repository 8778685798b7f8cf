"""A checkpoint's files: weights, the optimizer's state and facts about the run, with a checksum."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from thinc.api import Model, Optimizer, get_current_ops, to_numpy

from ..output import write_file

FORMAT = 3
HAS_START = "the pipeline to start from"
_TABLES = ("mom1", "mom2", "averages", "nr_update")


@dataclass(frozen=True)
class Snapshot:
    facts: dict[str, Any]  # JSON
    weights: dict[str, bytes]  # by component
    optimizer: Mapping[str, np.ndarray] = field(default_factory=dict)
    curve: dict[str, Any] = field(default_factory=dict)  # JSON. Unlike the facts, it has timings.


class Checkpoint:
    def __init__(self, folder: Path, last: Snapshot, best: Snapshot | None) -> None:
        self.folder, self.last, self.best = folder, last, best
        self.identity: dict[str, Any] = last.facts["identity"]
        self.settings: dict[str, Any] = last.facts["settings"]
        self.notes: dict[str, Any] = last.facts.get("notes", {})
        self.began_in: int = last.facts["began_in"]
        self.has_old_defaults = self.began_in < FORMAT


def write_snapshot(path: Path, snapshot: Snapshot, run: str) -> None:
    arrays = {f"weights:{n}": np.frombuffer(b, np.uint8) for n, b in snapshot.weights.items()}
    arrays |= {f"optimizer:{key}": array for key, array in snapshot.optimizer.items()}
    metadata = {"format": str(FORMAT), "run": run, "facts": json.dumps(snapshot.facts)}
    metadata["curve"] = json.dumps(snapshot.curve)
    with write_file(path, "wb", force=True) as file:
        file.write(save(arrays, metadata | {"sha256": _checksum(metadata, arrays)}))


def read_snapshot(path: Path) -> tuple[Snapshot, str]:
    """The snapshot and the id of its run. A `ValueError` gives the cause only."""
    try:
        with safe_open(path, "np") as file:
            metadata = dict(file.metadata() or {})
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, TypeError) as error:
        raise ValueError(f"it is damaged ({error})") from error
    if metadata.get("format") not in [str(n) for n in range(1, FORMAT + 1)]:
        raise ValueError("it is damaged, or a later version of spacy_nsr wrote it")
    checksum = metadata.pop("sha256", None)
    has_none = metadata["format"] == "1" and checksum is None and "facts" in metadata
    if not has_none and checksum != _checksum(metadata, arrays):
        raise ValueError("it is damaged, as its checksum shows")
    weights = {key: array.tobytes() for key, array in _under("weights:", arrays).items()}
    facts, curve = json.loads(metadata["facts"]), json.loads(metadata.get("curve", "{}"))
    if "identity" in facts and "began_in" not in facts:
        facts = _from_old_format(facts)
    return Snapshot(facts, weights, _under("optimizer:", arrays), curve), metadata.get("run", "")


def _from_old_format(facts: dict[str, Any]) -> dict[str, Any]:
    """The facts of format 1 or 2 as today's. A run that began in format 1 had no `precision`."""
    identity = facts["identity"]
    settings = {key.rpartition(".")[2] for key in identity}
    began_in = 1 if "max_grad_norm" in settings and "precision" not in settings else 2
    identity = identity | {HAS_START: HAS_START in identity}  # It was a hash of that pipeline.
    return facts | {"identity": identity, "began_in": began_in, "loss": 0.0}


def _checksum(metadata: dict[str, str], arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for key, array in sorted(arrays.items()):
        digest.update(f"{key}:{array.dtype}:{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {k.removeprefix(prefix): array for k, array in arrays.items() if k.startswith(prefix)}


def optimizer_to_arrays(optimizer: Optimizer, models: Sequence[Model]) -> dict[str, np.ndarray]:
    """thinc's keys hold ids that differ between processes, so name each owner by its place."""
    layers, shims = _places(models)
    arrays = {}
    for table in _TABLES:
        for (owner, name), value in (getattr(optimizer, table) or {}).items():
            # Layers and shims are counted apart, so an id alone does not say which it is.
            place = layers.get((owner, name)) or shims[owner]
            arrays[f"{table}:{place}:{name}"] = np.asarray(to_numpy(value), order="C")
    return arrays


def optimizer_from_arrays(
    optimizer: Optimizer, models: Sequence[Model], arrays: Mapping[str, Any]
) -> None:
    layers, shims = _places(models)
    owners = {place: owner for (owner, _), place in layers.items()}
    owners |= {place: owner for owner, place in shims.items()}
    for key, array in arrays.items():
        table, place, name = key.split(":", 2)
        if getattr(optimizer, table) is not None:
            value = int(array) if table == "nr_update" else get_current_ops().asarray(array.copy())
            getattr(optimizer, table)[owners[place], name] = value


def _places(models: Sequence[Model]) -> tuple[dict[tuple[int, str], str], dict[int, str]]:
    layers: dict[tuple[int, str], str] = {}
    shims: dict[int, str] = {}
    for i, model in enumerate(models):
        for j, node in enumerate(model.walk()):
            layers |= {(node.id, name): f"{i}.{j}" for name in node.param_names}
            shims |= {shim.id: f"{i}.{j}.{k}" for k, shim in enumerate(node.shims)}
    return layers, shims
