"""A run's folder, written so that a kill at any moment leaves a run that can be resumed.

model-best/                     the pipeline
curve.json                      each evaluation's step, words, CPU seconds and F1
model-labelled*.jsonl           a teacher's labels, with notes on them in checkpoint/
checkpoint/best.safetensors     the trained components at their best, with their scores
checkpoint/last.safetensors     their raw weights, the optimizer's state and the step
checkpoint/replacement/         all of these for a forced run, until it has finished
checkpoint/.lock                held by the run that is under way
"""

import json
import secrets
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.util import registry

from ..config import USUAL_TOKENIZER
from ..corpus.traces import without_traces
from ..output import check_pipeline_output, replacing, write_file, write_pipeline
from ..progress import say
from .checkpoints import HAS_START, Checkpoint, Snapshot, read_snapshot, write_snapshot

MODEL, LABELS = "model-best", "model-labelled"
_BEGUN = ".begun"


class RunFolder:
    """Entering it takes the folder, or refuses to where a model or a run would be lost."""

    def __init__(self, path: Path, *, resume: bool, force: bool) -> None:
        if resume and force:
            raise ValueError("Resuming keeps the earlier run and forcing replaces it. Choose one.")
        self.path = self._home = path  # where this run writes, and where it ends up
        self._resume, self._force = resume, force
        self._replacement = path / "checkpoint" / "replacement"
        self._spent = self._replacement.with_name(".spent")
        self._run = secrets.token_hex(8)

    def __enter__(self) -> "RunFolder":
        with ExitStack() as stack:
            self._replacement.parent.mkdir(parents=True, exist_ok=True)
            try:  # The system frees this lock when its process dies.
                stack.enter_context(FileLock(self._replacement.with_name(".lock"), timeout=0))
            except Timeout:
                raise FileExistsError(
                    f"{self.path} is in use by another run. Wait for it to end, or choose "
                    "another folder."
                ) from None
            if self._force and _holds_work(self._home):
                self.path = self._replacement
            if self._resume and _holds_work(self._replacement):
                self.path = self._replacement
            if not self._force:
                self._refuse_to_replace()
            self._lock = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.close()

    @property
    def model(self) -> Path:
        return self.path / MODEL

    @property
    def resumes(self) -> bool:
        return self._resume and self._file("last").exists()

    @property
    def began_from_a_start(self) -> bool:
        return self._load("last")[0].facts["identity"][HAS_START]

    def begin(self, nlp: Language) -> Checkpoint | None:
        """Fail now if the pipeline could not be saved. Gives the checkpoint to resume, if any."""
        check_pipeline_output(self._home / MODEL, nlp.component_names, force=True)
        _check_tokenizer(nlp)
        shutil.rmtree(self._spent, ignore_errors=True)
        if self._force:
            shutil.rmtree(self._replacement, ignore_errors=True)
        if self._resume and not _holds_work(self.path):
            say(f"There is no run to resume in {self.path}. Starting one.")
        self._file("last").parent.mkdir(parents=True, exist_ok=True)
        return self._load_checkpoint() if self.resumes else None

    def mark_begun(self) -> None:
        """A forced run is now the one to resume, though trials come before its first checkpoint."""
        if self.path != self._home:
            (self.path / _BEGUN).touch()

    def finish(self) -> None:
        """Put a forced run in the old one's place. After a kill in here, resuming does it again."""
        if self.path == self._home:
            return
        (self._home / "checkpoint" / "last.safetensors").unlink(missing_ok=True)
        with replacing(self._home / MODEL) as draft:
            shutil.copytree(self.model, draft)
        for file in [*self.path.glob("[!.]*.json*"), *self.path.glob("checkpoint/[!.]*")]:
            target = self._home / file.relative_to(self.path)
            target.with_suffix(".partial.jsonl").unlink(missing_ok=True)
            with replacing(target) as draft:
                shutil.copyfile(file, draft)
        shutil.rmtree(self.path.rename(self._spent))  # Half deleted, it must not be resumed.
        self.path = self._home

    def save_model(self, nlp: Language) -> None:
        with write_pipeline(self.model, nlp.component_names, force=True) as draft:
            without_traces(nlp).to_disk(draft)

    def save(self, name: str, snapshot: Snapshot) -> None:
        """Save "last" or "best"."""
        write_snapshot(self._file(name), snapshot, self._run)

    def save_curve(self, points: list[dict[str, Any]]) -> None:
        with write_file(self.path / "curve.json", force=True) as file:
            file.write(json.dumps(points, indent=2) + "\n")

    def _load_checkpoint(self) -> Checkpoint:
        """What is saved from now on belongs to its run."""
        last, self._run = self._load("last")
        history = last.facts["history"]
        if not self._file("best").exists():
            if history:
                raise self._unusable("best", "it is missing")
            return Checkpoint(self.path, last, None)
        best, run = self._load("best")
        is_stale = any(entry["score"] > best.facts["score"] for entry in history)
        if run != self._run or is_stale:
            raise self._unusable("best", f"it does not belong with {self._file('last').name}")
        return Checkpoint(self.path, last, best)

    def _load(self, name: str) -> tuple[Snapshot, str]:
        try:
            snapshot, run = read_snapshot(self._file(name))
        except ValueError as error:
            raise self._unusable(name, str(error)) from error
        if ("history" in snapshot.facts) != (name == "last"):
            raise self._unusable(name, "it is the checkpoint's other file, under the wrong name")
        return snapshot, run

    def _unusable(self, name: str, cause: str) -> ValueError:
        return ValueError(
            f"Cannot resume from {self._file(name)}: {cause}. To go on from the best weights, "
            f"train into another folder with {self.model} as the base."
        )

    def _refuse_to_replace(self) -> None:
        has_run = self._file("last").exists()
        if has_run and not self._resume:
            raise FileExistsError(
                f"{self.path} holds an earlier run. Continue it with --resume, replace it with "
                f"--force (in Python, resume=True or force=True), or choose another folder."
            )
        if self.model.exists() and not has_run:
            raise FileExistsError(
                f"{self.path} holds a model, with no checkpoint to resume from. Replace it with "
                f"--force (in Python, force=True), or choose another folder."
            )

    def _file(self, name: str) -> Path:
        return self.path / "checkpoint" / f"{name}.safetensors"


def _holds_work(folder: Path) -> bool:
    patterns = MODEL, f"{LABELS}*.jsonl", "checkpoint/*.safetensors", _BEGUN
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _check_tokenizer(nlp: Language) -> None:
    """Loading makes the tokenizer that the config names, and gives it the saved one's state."""
    tokenizer: Any = nlp.tokenizer
    block = nlp.config.interpolate()["nlp"]["tokenizer"]
    try:
        with TemporaryDirectory() as folder:
            tokenizer.to_disk(Path(folder, "tokenizer"), exclude=["vocab"])
        is_usual = block["@tokenizers"] == USUAL_TOKENIZER
        loaded = Tokenizer if is_usual else type(registry.resolve({"it": block})["it"](nlp))
        cause = None if type(tokenizer) is loaded else f"the config makes a {loaded.__name__}"
    except Exception as error:  # A user's tokenizer may raise anything.
        cause = repr(error)
    if cause:
        raise ValueError(
            f"The pipeline's {type(tokenizer).__name__} could not be saved and loaded again: "
            f"{cause}. Give it to_disk and from_disk, register it and name it under "
            "[nlp.tokenizer]; or use spaCy's Tokenizer with rules that are compiled patterns."
        )
