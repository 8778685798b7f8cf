"""A run's folder, written so that a kill at any moment leaves the model in it loadable.

model-best/                     the pipeline
checkpoint/best.safetensors     the trained components at their best, with their scores
checkpoint/last.safetensors     their raw weights, the optimizer's state and the step
.draft/                         files on their way to those places
"""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from spacy.language import Language

from .files import commit, update_folder

_FORMAT = 1


@dataclass(frozen=True)
class Snapshot:
    facts: dict[str, Any]  # JSON
    weights: dict[str, bytes]  # by component
    optimizer: Mapping[str, np.ndarray] = field(default_factory=dict)


class Output:
    def __init__(self, folder: Path, *, resume: bool, force: bool) -> None:
        """Refuse, before any slow work, to write where a model or a run would be lost."""
        self.folder = folder
        self.model = folder / "model-best"
        self._checkpoint = folder / "checkpoint"
        has_run = self._path("last").exists()
        if resume and force:
            raise ValueError("Resuming keeps the earlier run and forcing replaces it. Choose one.")
        if has_run and not (resume or force):
            raise FileExistsError(
                f"{folder} holds an earlier run. Continue it with --resume, replace it with "
                f"--force (in Python, resume=True or force=True), or choose another folder."
            )
        if self.model.exists() and not (has_run or force):
            raise FileExistsError(
                f"{folder} holds a model, with no checkpoint to resume from. Replace it with "
                f"--force (in Python, force=True), or choose another folder."
            )
        self.resumes = resume and has_run
        with self._draft():  # Fail now if the folder cannot be written.
            pass

    def clear(self) -> None:
        """Remove an earlier run, in an order that never leaves a mixture of two to resume."""
        self._path("last").unlink(missing_ok=True)
        self._path("best").unlink(missing_ok=True)
        if self.model.exists():
            with self._draft() as draft:
                self.model.rename(draft / "replaced")

    def save_model(self, nlp: Language, trained: Sequence[str]) -> None:
        """Write the whole pipeline once. After that, replace only the files that change."""
        with self._draft() as draft:
            pipeline = draft / "pipeline"
            if self.model.exists():
                frozen = [name for name in nlp.component_names if name not in trained]
                nlp.to_disk(pipeline, exclude=["vocab", "tokenizer", *frozen])
                update_folder(pipeline, self.model)
            else:
                nlp.to_disk(pipeline)
                commit(pipeline, self.model)

    def save(self, name: str, snapshot: Snapshot) -> None:
        arrays = {f"weights:{n}": np.frombuffer(b, np.uint8) for n, b in snapshot.weights.items()}
        arrays |= {f"optimizer:{key}": array for key, array in snapshot.optimizer.items()}
        with self._draft() as draft:
            metadata = {"format": str(_FORMAT), "facts": json.dumps(snapshot.facts)}
            try:
                save_file(arrays, draft / name, metadata)
            except SafetensorError as error:
                raise OSError(f"Cannot write {self._path(name)}: {error}") from error
            commit(draft / name, self._path(name))

    def load(self, name: str) -> Snapshot | None:
        path = self._path(name)
        if not path.exists():
            return None
        try:
            with safe_open(path, "np") as file:
                metadata = file.metadata() or {}
                arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            if metadata.get("format") != str(_FORMAT):
                raise ValueError("another version of spacy_nsr wrote it")
        except (SafetensorError, ValueError) as error:
            raise ValueError(
                f"Cannot resume from {path}: {error}. To go on from the best weights, train "
                f"into another folder with {self.model} as the base."
            ) from error
        weights = {key: array.tobytes() for key, array in _under("weights:", arrays).items()}
        return Snapshot(json.loads(metadata["facts"]), weights, _under("optimizer:", arrays))

    def _path(self, name: str) -> Path:
        return self._checkpoint / f"{name}.safetensors"

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        # A fixed name, so that what a killed run left here does not pile up.
        draft = self.folder / ".draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {k.removeprefix(prefix): array for k, array in arrays.items() if k.startswith(prefix)}
