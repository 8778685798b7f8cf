"""A checkpoint file: weights, the optimizer's state and facts about the run, under a checksum."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

_FORMAT = "2"  # Format 1 has no checksum, and does not name its run.


@dataclass(frozen=True)
class Snapshot:
    facts: dict[str, Any]  # JSON
    weights: dict[str, bytes]  # by component
    optimizer: Mapping[str, np.ndarray] = field(default_factory=dict)
    curve: dict[str, Any] = field(default_factory=dict)  # JSON. Unlike the facts, it has timings.


def write_snapshot(path: Path, snapshot: Snapshot, run: str) -> None:
    arrays = {f"weights:{n}": np.frombuffer(b, np.uint8) for n, b in snapshot.weights.items()}
    arrays |= {f"optimizer:{key}": array for key, array in snapshot.optimizer.items()}
    metadata = {"format": _FORMAT, "run": run, "facts": json.dumps(snapshot.facts)}
    metadata["curve"] = json.dumps(snapshot.curve)
    path.touch()
    mode = path.stat().st_mode  # what the umask gives; safetensors would make it private
    try:
        save_file(arrays, path, metadata | {"sha256": _checksum(metadata, arrays)})
    except SafetensorError as error:
        raise OSError(f"Cannot write {path}: {error}") from error
    path.chmod(mode)


def read_snapshot(path: Path) -> tuple[Snapshot, str]:
    """The snapshot and the id of its run. A `ValueError` gives the cause only."""
    try:
        with safe_open(path, "np") as file:
            metadata = dict(file.metadata() or {})
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, TypeError) as error:
        raise ValueError(f"it is damaged ({error})") from error
    if metadata.get("format") not in ("1", _FORMAT):
        raise ValueError("it is damaged, or another version of spacy_nsr wrote it")
    checksum = metadata.pop("sha256", None)
    is_old = metadata["format"] == "1" and checksum is None and "facts" in metadata
    if not is_old and checksum != _checksum(metadata, arrays):
        raise ValueError("it is damaged, as its checksum shows")
    weights = {key: array.tobytes() for key, array in _under("weights:", arrays).items()}
    facts, curve = json.loads(metadata["facts"]), json.loads(metadata.get("curve", "{}"))
    return Snapshot(facts, weights, _under("optimizer:", arrays), curve), metadata.get("run", "")


def _checksum(metadata: dict[str, str], arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for key, array in sorted(arrays.items()):
        digest.update(f"{key}:{array.dtype}:{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {k.removeprefix(prefix): array for k, array in arrays.items() if k.startswith(prefix)}
