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
_MARK, _VERSION = "spacy_nsr_key", 1
_LONGEST_HEADING = 10_000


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
def write_key(path: Path, text_key: str, *, force: bool) -> Iterator[IO[bytes]]:
    if str(path) == "-" or (path.exists() and not path.is_file()):
        raise ValueError(f"--key {path} is no file. Give the name of one, in a safe place.")
    with write_file(path, "wb", force=force, is_secret=True) as file:
        file.write(json_line({_MARK: _VERSION, "text_key": text_key}))
        yield file


class Key:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            try:
                heading = json.loads(file.readline(_LONGEST_HEADING))
                if heading[_MARK] != _VERSION:
                    raise ValueError("it has another version")
                self.text_key = str(heading["text_key"])
                entries = (Entry(**json.loads(line)) for line in file if line.strip())
                self._entries = {entry.id: entry for entry in entries}
            except (ValueError, TypeError, KeyError):  # Their messages may quote it.
                raise ValueError(
                    f"{path} is no key, or it is damaged. Give the file that annotate --redact "
                    "wrote as --key."
                ) from None

    def entry_for(self, place: str, fields: dict[str, Any]) -> Entry:
        # Not by the text: two people's form letters are redacted to the same one.
        if FIELD not in fields:
            raise ValueError(
                f"{place}: the record has no field {FIELD!r}, by which its part of the key is "
                "found. Copy that field back from the file that annotate wrote."
            )
        if not (entry := self._entries.get(str(fields[FIELD]))):
            raise ValueError(
                f"{place}: {self._path} is not the key to this document. Give the one that was "
                "written with it."
            )
        return entry
