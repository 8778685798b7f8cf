"""The key of a redacted file: JSON Lines, with a heading, and then what each document has lost."""

import hashlib
import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..corpus.writers import json_line
from ..output import write_file
from .placeholders import replaced
from .pseudonyms import with_names
from .stretches import Stretch

FIELD = "redaction"  # of a redacted record: random, and found in no other key
_HEADING = {"spacy_nsr_key": 1}


class Entry(NamedTuple):
    id: str
    digest: str  # of the redacted text
    places: Sequence[tuple[int, int, str]]  # of the pseudonyms in it, with their labels
    originals: Sequence[str]
    names: dict[str, str]  # by pseudonym
    fields: dict[str, Any]  # those that were left out

    def restore(self, text: str) -> tuple[str, list[Stretch]]:
        """The original with its hidden stretches or, if the text has been edited, with names."""
        if digest(text) != self.digest:
            return with_names(text, self.names), []
        return replaced(text, [Stretch(*place) for place in self.places], self.originals)

    def to_line(self) -> bytes:
        return json_line(self._asdict())


def new_id() -> str:
    return secrets.token_hex(8)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


@contextmanager
def write_key(path: Path, *, force: bool) -> Iterator[IO[bytes]]:
    if str(path) == "-" or (path.exists() and not path.is_file()):
        raise ValueError(f"--key {path} is no file. Give the name of one, in a safe place.")
    with write_file(path, "wb", force=force, is_secret=True) as file:
        file.write(json_line(_HEADING))
        yield file


class Key:
    def __init__(self, path: Path) -> None:
        self._path, self._by_id, self._by_digest = path, dict[str, Entry](), dict[str, list]()
        with path.open("rb") as file:
            try:
                if json.loads(file.readline(100)) != _HEADING:
                    raise ValueError("it has no heading")
                for entry in (Entry(**json.loads(line)) for line in file if line.strip()):
                    self._by_id[entry.id] = entry
                    self._by_digest.setdefault(entry.digest, []).append(entry)
            except (ValueError, TypeError):  # Their messages may quote it.
                raise ValueError(
                    f"{path} is no key, or it is damaged. Give the file that annotate --redact "
                    "wrote as --key."
                ) from None

    def entry_for(self, place: str, text: str, fields: dict[str, Any]) -> Entry:
        if FIELD in fields:
            entry = self._by_id.get(str(fields[FIELD]))
            fitting = [entry] if entry else []
        else:
            fitting = self._by_digest.get(digest(text), [])
        if not fitting:
            raise ValueError(
                f"{place}: {self._path} is not the key to this document. Give the one that was "
                f"written with it, and keep the field {FIELD!r} in a record whose text you change."
            )
        if len(fitting) > 1:
            raise ValueError(
                f"{place}: several documents were redacted to this text, and the record has lost "
                f"its field {FIELD!r}, which tells them apart. Restore a file that has it."
            )
        return fitting[0]
