"""A run's folder, written so that a kill at any moment leaves the model in it loadable.

model-best/                     the pipeline
curve.json                      each evaluation's step, words, CPU seconds and F1
model-labelled*.jsonl           a teacher's labels, with notes on them in checkpoint/
checkpoint/best.safetensors     the trained components at their best, with their scores
checkpoint/last.safetensors     their raw weights, the optimizer's state and the step
checkpoint/.lock                held by the run that is under way
.draft/                         files on their way to those places
"""

import json
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from spacy.language import Language

from .checkpoints import Snapshot, read_snapshot, write_snapshot
from .files import commit, fill_folder, recover_folder, replace_folder

Checkpoint = tuple[Snapshot, Snapshot | None]  # the last state, and the best so far


class Output:
    """Entering it takes the folder, or refuses to where a model or a run would be lost."""

    def __init__(self, folder: Path, *, resume: bool, force: bool) -> None:
        if resume and force:
            raise ValueError("Resuming keeps the earlier run and forcing replaces it. Choose one.")
        self.folder = folder
        self.model = folder / "model-best"
        self.resumes, self._force = resume, force
        self._checkpoint = folder / "checkpoint"
        self._run = secrets.token_hex(8)
        self._holds_earlier_work = False
        self._postponed: Snapshot | None = None
        self._has_saved_model = False

    def __enter__(self) -> "Output":
        with ExitStack() as stack:
            self._checkpoint.mkdir(parents=True, exist_ok=True)
            try:  # The system frees this lock when its process dies.
                stack.enter_context(FileLock(self._checkpoint / ".lock", timeout=0))
            except Timeout:
                raise FileExistsError(
                    f"{self.folder} is in use by another run. Wait for it to end, or choose "
                    "another folder."
                ) from None
            recover_folder(self.model)
            self._refuse_to_replace()
            with self._draft():  # Fail now if the folder cannot be written.
                pass
            self._lock = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.close()

    def save_model(self, nlp: Language, trained: Sequence[str]) -> None:
        """Write the whole pipeline once. After that, write only the files that change."""
        with self._draft() as draft:
            pipeline = draft / "pipeline"
            if self._has_saved_model and self.model.exists():
                frozen = [name for name in nlp.component_names if name not in trained]
                nlp.to_disk(pipeline, exclude=["vocab", "tokenizer", *frozen])
                fill_folder(pipeline, self.model)
            else:
                nlp.to_disk(pipeline)
            replace_folder(pipeline, self.model)
        self._has_saved_model = True

    def save(self, name: str, snapshot: Snapshot) -> None:
        """Save "last" or "best". A run that is being replaced stays until there is a new best."""
        if self._holds_earlier_work and name == "last":
            self._postponed = snapshot
            return
        if self._holds_earlier_work:
            # In this order, there is never a mixture of two runs to resume.
            self._path("last").unlink(missing_ok=True)
            self._path("best").unlink(missing_ok=True)
            self._holds_earlier_work = False
            if self._postponed:
                self.save("last", self._postponed)
                self._postponed = None
        with self._draft() as draft:
            write_snapshot(draft / self._path(name).name, snapshot, self._run)
            commit(draft / self._path(name).name, self._path(name))

    def save_curve(self, points: list[dict[str, Any]]) -> None:
        with self._draft() as draft:
            (draft / "curve.json").write_text(json.dumps(points, indent=2) + "\n")
            commit(draft / "curve.json", self.folder / "curve.json")

    def load_checkpoint(self) -> Checkpoint:
        """What is saved from now on belongs to their run."""
        last, self._run = self._load("last")
        history = last.facts["history"]
        if not self._path("best").exists():
            if history:
                raise self._unusable("best", "it is missing")
            return last, None
        best, run = self._load("best")
        is_stale = any(entry["score"] > best.facts["score"] for entry in history)
        if run != self._run or is_stale:
            raise self._unusable("best", f"it does not belong with {self._path('last').name}")
        return last, best

    def _load(self, name: str) -> tuple[Snapshot, str]:
        try:
            snapshot, run = read_snapshot(self._path(name))
        except ValueError as error:
            raise self._unusable(name, str(error)) from error
        if ("history" in snapshot.facts) != (name == "last"):
            raise self._unusable(name, "it is the checkpoint's other file, under the wrong name")
        return snapshot, run

    def _unusable(self, name: str, cause: str) -> ValueError:
        return ValueError(
            f"Cannot resume from {self._path(name)}: {cause}. To go on from the best weights, "
            f"train into another folder with {self.model} as the base."
        )

    def _refuse_to_replace(self) -> None:
        has_run = self._path("last").exists()
        if has_run and not (self.resumes or self._force):
            raise FileExistsError(
                f"{self.folder} holds an earlier run. Continue it with --resume, replace it with "
                f"--force (in Python, resume=True or force=True), or choose another folder."
            )
        if self.model.exists() and not (has_run or self._force):
            raise FileExistsError(
                f"{self.folder} holds a model, with no checkpoint to resume from. Replace it with "
                f"--force (in Python, force=True), or choose another folder."
            )
        self.resumes = self.resumes and has_run
        earlier = self.model, self._path("last"), self._path("best")
        self._holds_earlier_work = not self.resumes and any(path.exists() for path in earlier)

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
