"""Having a pipeline label texts into a JSON Lines file, which a later run can go on with."""

import hashlib
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from shutil import copyfile
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language

from ..arrays import cut
from ..corpus.writers import to_json_line
from ..output import write_file
from ..progress import say, with_progress

_BATCH_CHARACTERS = 20_000  # what a kill can lose: under half a minute of a transformer's work
# The identity of format 2's en_nsr, whose runs go on with the one that replaced it.
_FORMER_EN_NSR = "6821f4586b32ec35357553f0570310644aee666fccae992261055c58bbcf0a6f"


class Text(NamedTuple):
    place: str
    text: str


@dataclass(frozen=True)
class Labelling:
    teacher: Language
    target: Path
    notes: Path  # which teacher it was, and its tokens and seconds so far

    @property
    def draft(self) -> Path:
        return self.target.with_suffix(".partial.jsonl")

    def run(self, texts: list[Text], resume: bool) -> None:
        if done := self._go_on(texts, resume):
            say(f"The teacher has labelled {done:,} of {len(texts):,} texts already.")
        else:
            self.draft.write_bytes(b"")
            self._write_notes({"teacher": _identity(self.teacher), "tokens": 0, "seconds": 0.0})
        if not self.draft.exists():
            return
        with self.draft.open("ab") as file:
            lines = self._label(texts[done:])
            for line in with_progress(lines, "Labelling", len(texts), "texts", done):
                file.write(line)
                file.flush()
        self.draft.replace(self.target)

    def tokens_a_second(self) -> float:
        notes = self._read_notes()
        return notes["tokens"] / notes["seconds"]

    def _go_on(self, texts: list[Text], resume: bool) -> int:
        """How many texts have labels. If any lack them, the draft ends with the last whole line."""
        earlier = self.draft if self.draft.exists() else self.target
        if not earlier.exists() or not earlier.stat().st_size:
            return 0
        if not resume:
            raise FileExistsError(
                f"{earlier} holds an earlier run's labels. Go on from them with --resume, replace "
                "them with --force (in Python, resume=True or force=True), or choose another "
                "folder."
            )
        then, meta = self._read_notes().get("teacher"), self.teacher.meta
        is_upgraded = then == _FORMER_EN_NSR and (meta["lang"], meta["name"]) == ("en", "nsr")
        if then != _identity(self.teacher) and not is_upgraded:
            raise self._cannot_resume(earlier, "the teacher is not the one that labelled it")
        done = size = 0
        with earlier.open("rb") as file:
            for line in file:
                if earlier == self.draft and not line.endswith(b"\n"):  # cut short by a kill
                    break
                if done == len(texts) or _text_of(line) != texts[done].text:
                    raise self._cannot_resume(f"{earlier}:{done + 1}", "the text is not the same")
                done, size = done + 1, size + len(line)
        if earlier == self.target and done < len(texts):
            copyfile(self.target, self.draft)
        if self.draft.exists():
            with self.draft.open("rb+") as file:
                file.truncate(size)
        return done

    def _cannot_resume(self, place: Path | str, cause: str) -> ValueError:
        return ValueError(
            f"Cannot resume from {place}: {cause}. Give the run what it had then, label anew with "
            "--force, or train on that file as it is, without --teacher."
        )

    def _label(self, texts: list[Text]) -> Iterator[bytes]:
        notes = self._read_notes()
        for start, end in cut(np.array([len(t.text) for t in texts], dtype=int), _BATCH_CHARACTERS):
            batch, began = texts[start:end], time.perf_counter()
            try:
                docs = list(self.teacher.pipe(text for _, text in batch))
            except Exception as error:  # The teacher's components may raise anything.
                raise ValueError(
                    f"{batch[0].place}: the teacher failed on this text or one of the next "
                    f"{len(batch) - 1}: {error!r}. If the run has an output folder, the labels so "
                    "far are in it, and --resume goes on from them."
                ) from error
            notes["seconds"] += time.perf_counter() - began
            notes["tokens"] += sum(map(len, docs))
            self._write_notes(notes)
            for doc, (place, text) in zip(docs, batch, strict=True):
                if doc.text != text:
                    raise ValueError(
                        f"{place}: the teacher's tokenizer changes the text, so its offsets would "
                        "not fit. Use a tokenizer that keeps the text."
                    )
                yield to_json_line(text, {None: [(entity, None) for entity in doc.ents]}, {})

    def _read_notes(self) -> dict[str, Any]:
        try:
            return json.loads(self.notes.read_bytes())
        except (FileNotFoundError, ValueError) as error:
            raise self._cannot_resume(self.target, f"{self.notes} is missing or damaged") from error

    def _write_notes(self, notes: dict[str, Any]) -> None:
        with write_file(self.notes, force=True) as file:
            json.dump(notes, file)


def _text_of(line: bytes) -> str | None:
    try:
        return json.loads(line)["text"]
    except (ValueError, LookupError, TypeError):
        return None


def _identity(teacher: Language) -> str:
    """Not of its weights, which not every library writes the same way twice."""
    facts = [teacher.meta.get(key) for key in ("lang", "name", "version", "performance")]
    facts += [(name, getattr(pipe, "patterns", None)) for name, pipe in teacher.pipeline]
    text = json.dumps(facts, sort_keys=True, default=lambda value: type(value).__name__)
    return hashlib.sha256(text.encode()).hexdigest()
