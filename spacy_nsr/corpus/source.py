"""Step one of reading: the bytes of a file, a pipe or a gzip stream as numbered lines."""

import codecs
import gzip
import io
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from .errors import CorpusError, notice

MAX_LINE = 20_000_000  # characters; a line of JSON or of raw text may be a whole document
_HEAD = 4096
_BOMS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
    codecs.BOM_UTF8: "UTF-8",
}
_SIGNATURES = {
    b"PK\x03\x04": "a ZIP archive or an Office file",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"%PDF-": "a PDF file",
    b"BZh91AY": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_UNDECODED = re.compile("[\udc80-\udcff]")
# Windows-1252 can be valid UTF-8 by chance (a sharp s before a closing quote), but does not
# come out as a Latin letter, a typographic mark, or two characters in a row.
_TELLTALE_UTF8 = re.compile("[\u00a0-\u017f\u2010-\u2027]|[^\x00-\x7f]{2}")


class Source:
    """Input that can be read more than once, also from a pipe. The path `-` is standard input."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self.name = "<stdin>" if str(path) == "-" else str(path)
        self.encoding = encoding or "UTF-8"
        self._may_guess = encoding is None
        self._fell_back = False
        self._resources = ExitStack()
        self._pipe: IO[bytes] | None = None
        if str(path) == "-":
            self._pipe = sys.stdin.buffer
        elif not path.is_file():
            self._pipe = self._resources.enter_context(path.open("rb"))
        if self._pipe is not None:
            self._copy = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @contextmanager
    def open(self, last_pass: bool = False) -> Iterator[IO[bytes]]:
        """The bytes from the start, unzipped. On its last pass a pipe is no longer copied."""
        with self._open_raw() as raw:
            zipped = raw.read(2) == b"\x1f\x8b"
        with self._open_raw(last_pass) as raw:
            try:
                yield gzip.GzipFile(fileobj=raw) if zipped else raw  # type: ignore[misc]
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise CorpusError(
                    f"{self.name}: the gzip data is damaged or cut short ({error}). "
                    "Copy or compress the file again."
                ) from error

    def head(self) -> bytes:
        """The first few thousand bytes."""
        with self.open() as file:
            return file.read(_HEAD)

    def start(self) -> str:
        """The first few thousand characters, roughly decoded."""
        encoding = self._first_encoding()
        return self.head().decode(encoding, "replace").lstrip("\ufeff")

    def lines(self, limit: int = MAX_LINE, last_pass: bool = False) -> Iterator[tuple[int, str]]:
        """Each line with its number and its line end. Only CR and LF end a line."""
        encoding = self._first_encoding()
        may_fall_back = self._may_guess and encoding == "UTF-8"
        utf8_line = other_line = 0  # the first line that shows each of the two encodings
        for number, line in self._decode(encoding, limit, last_pass):
            if "\0" in line:
                raise self._binary(number, "binary data")
            if number == 1 and line[0] == "\ufeff":
                line, may_fall_back = line[1:], False
            if line.isascii():
                pass
            elif _UNDECODED.search(line):
                if not may_fall_back:
                    raise self._undecodable(number, encoding)
                other_line = other_line or number
                if not utf8_line:
                    line = self._as_windows_1252(number, line)
            elif other_line and not _TELLTALE_UTF8.search(line):
                line = self._as_windows_1252(number, line)
            else:
                utf8_line = utf8_line or number
            if utf8_line and other_line:
                raise CorpusError(
                    f"{self.name}:{number}: the file mixes encodings: line {utf8_line} is UTF-8 "
                    f"and line {other_line} is not. Save all of it as UTF-8, or give --encoding."
                )
            yield number, line

    def _open_raw(self, last_pass: bool = False) -> IO[bytes]:
        if self._pipe is None:
            return self.path.open("rb")
        return io.BufferedReader(_Replay(self._pipe, self._copy, keep=not last_pass))

    def _first_encoding(self) -> str:
        head = self.head()
        for signature, kind in _SIGNATURES.items():
            if head.startswith(signature):
                raise self._binary(1, kind)
        encoding = _unicode_encoding(head) if self._may_guess else self.encoding
        if not self._fell_back:
            self.encoding = encoding
        try:
            start = head.decode(encoding, "replace")
        except UnicodeError:
            raise self._undecodable(1, encoding) from None
        if len(_CONTROL.findall(start)) > 2 + len(start) // 50:
            raise self._binary(1, "binary data")
        return encoding

    def _decode(self, encoding: str, limit: int, last_pass: bool) -> Iterator[tuple[int, str]]:
        with self.open(last_pass) as file:
            text = io.TextIOWrapper(file, encoding, errors="spacy_nsr.mark", newline="")
            number, previous = 0, ""
            try:
                while line := text.readline(limit + 2):
                    # CR CR LF, which Windows makes of CR LF, is one line end and no blank line.
                    if line != "\r\n" or not previous.endswith("\r"):
                        number += 1
                        if len(line) > limit and len(line.rstrip("\r\n")) > limit:
                            raise CorpusError(
                                f"{self.name}:{number}: the line is longer than {limit:,} "
                                "characters. Check that this is the right file and format."
                            )
                        yield number, line
                    previous = line
            except UnicodeError:
                raise self._undecodable(number + 1, encoding) from None
            finally:
                text.close()

    def _as_windows_1252(self, number: int, line: str) -> str:
        try:
            line = line.encode("utf-8", "surrogateescape").decode("cp1252")
        except UnicodeDecodeError:
            raise self._undecodable(number, "UTF-8 or Windows-1252") from None
        if not self._fell_back:
            self.encoding, self._fell_back = "Windows-1252", True
            notice(
                f"{self.name}:{number}: the file is not UTF-8, so it is read as Windows-1252. "
                "If its letters come out wrong, give --encoding."
            )
        return line

    def _undecodable(self, number: int, encoding: str) -> CorpusError:
        return CorpusError(
            f"{self.name}:{number}: the line is not valid {encoding}. "
            "Name the file's encoding with --encoding, or save it as UTF-8."
        )

    def _binary(self, number: int, kind: str) -> CorpusError:
        return CorpusError(
            f"{self.name}:{number}: this is {kind}, not text. Unpack it or export it as text."
        )


def _unicode_encoding(head: bytes) -> str:
    for bom, encoding in _BOMS.items():
        if head.startswith(bom):
            return encoding
    # With no byte order mark, UTF-16 shows in the zero byte of each ASCII character.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 8, 10 * min(even, odd), 1):
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    return "UTF-8"


def _mark_undecoded(error: UnicodeError) -> tuple[str, int]:
    """Like `surrogateescape`, but for every byte, so that the faulty line can be named."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    undecoded = error.object[error.start : error.end]
    return "".join(chr(0xDC80 | byte) for byte in undecoded), error.end


codecs.register_error("spacy_nsr.mark", _mark_undecoded)


class _Replay(io.RawIOBase):
    """Reads a pipe from its start: first the copy of what was read before, then the rest."""

    def __init__(self, pipe: IO[bytes], copy: IO[bytes], keep: bool) -> None:
        self._read_pipe = getattr(pipe, "read1", pipe.read)
        self._copy, self._keep, self._position = copy, keep, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._copy.seek(self._position)
        data = self._copy.read(len(buffer))
        if not data:
            data = self._read_pipe(len(buffer))
            if self._keep:
                self._copy.write(data)
        self._position += len(data)
        buffer[: len(data)] = data
        return len(data)
