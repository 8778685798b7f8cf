"""The bytes of a file, a pipe or a gzip stream, and their text as numbered lines."""

import codecs
import gzip
import io
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import chardet

from .errors import CorpusError, notice

MAX_LINE = 20_000_000  # characters; a line of JSON or of raw text may be a whole document
MAX_WHOLE = 500_000_000  # bytes of a file that cannot be streamed
_HEAD, _BLOCK = 4096, 65_536
_WESTERN = "Windows-1252"
_ENCODINGS = ["utf-8", "utf-8-sig", _WESTERN]
_ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_SIGNATURES = {
    b"PK\x03\x04": "a ZIP archive or an Office file",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"%PDF-": "a PDF file",
    b"BZh91AY": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_UNDECODED = re.compile("[\udc80-\udcff]")
# A Latin letter, a typographic mark or two wider characters, in UTF-8.
_UTF8 = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x90-\xa7]|([\xc2-\xf4][\x80-\xbf]{1,3}){2}")


def display_name(path: Path) -> str:
    return "<stdin>" if str(path) == "-" else str(path)


class Source:
    """Input that can be read more than once, also from a pipe. The path `-` is standard input."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self.name = display_name(path)
        self._codec, self._is_detected, self._has_warned = encoding, encoding is None, False
        self._resources = ExitStack()
        self._pipe: Any = None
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

    @property
    def encoding(self) -> str:
        """The name of the encoding of what has been read so far."""
        codec = self._codec or "UTF-8"
        return codec.upper().removesuffix("-SIG") if codec.startswith(("utf", "UTF")) else codec

    @contextmanager
    def open(self, last_pass: bool = False) -> Iterator[IO[bytes]]:
        """The bytes from the start, unzipped. On its last pass a pipe is no longer copied."""
        is_zipped = self._is_zipped
        with self._open_raw(last_pass) as raw:
            try:
                yield gzip.GzipFile(fileobj=raw) if is_zipped else raw  # type: ignore[misc]
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise CorpusError(
                    f"{self.name}: the gzip data is damaged or cut short ({error}). "
                    "Copy or compress the file again."
                ) from error

    def open_seekable(self) -> IO[bytes]:
        """For formats with their index at the end. A pipe or a gzip file is read whole."""
        if self._pipe is None and not self._is_zipped:
            return self.path.open("rb")
        return io.BytesIO(self.data())

    @cached_property
    def head(self) -> bytes:
        """The first few thousand bytes."""
        with self.open() as file:
            return file.read(_HEAD)

    @cached_property
    def start(self) -> str:
        """The first few thousand characters, unchecked."""
        with self.open() as file:
            return next(self._decode(file), "").lstrip("\ufeff")

    def data(self) -> bytes:
        """All the bytes."""
        self.check_size(self.path.stat().st_size if self._pipe is None else 0)
        whole = io.BytesIO()
        with self.open() as file:
            while block := file.read(_BLOCK):
                whole.write(block)
                self.check_size(whole.tell())
        return whole.getvalue()

    def text(self) -> str:
        """All the text, with its line ends as they are."""
        return "".join(line for _, line in self._lines(io.BytesIO(self.data()), MAX_WHOLE))

    def lines(self, limit: int = MAX_LINE, last_pass: bool = False) -> Iterator[tuple[int, str]]:
        """Each line with its number and its line end. Only CR and LF end a line."""
        with self.open(last_pass) as file:
            previous = 0
            for number, line in self._lines(file, limit):
                if number > previous:
                    yield number, line
                previous = number

    def check_size(self, size: int, limit: int | None = None) -> None:
        if size > (limit := limit or MAX_WHOLE):
            raise CorpusError(
                f"{self.name}: this form is read whole, and the file holds more than "
                f"{limit / 1e6:,.0f} MB. Split it into a folder of smaller files."
            )

    @cached_property
    def _is_zipped(self) -> bool:
        with self._open_raw() as raw:
            return raw.read(2) == b"\x1f\x8b"

    def _open_raw(self, last_pass: bool = False) -> IO[bytes]:
        if self._pipe is None:
            return self.path.open("rb")
        return io.BufferedReader(_Blocks(self._replay(keep=not last_pass)))

    def _replay(self, keep: bool) -> Iterator[bytes]:
        """A pipe from its start: first the copy of what was read before, then the rest."""
        position = 0
        while True:
            self._copy.seek(position)
            if not (block := self._copy.read(_BLOCK)):
                if not (block := self._pipe.read1(_BLOCK)):
                    return
                self._copy.write(block if keep else b"")
            position += len(block)
            yield block

    def _decode(self, file: Any) -> Iterator[str]:
        """The text in blocks. The first that is not ASCII settles the encoding."""
        blocks = chain([file.read(_HEAD)], iter(partial(file.read1, _BLOCK), b""))
        decoder = None
        for i, block in enumerate(blocks):
            if not self._codec and (not block.isascii() or (i == 0 and b"\0" in block)):
                block += file.read(_HEAD)
                found = chardet.detect(block, include_encodings=_ENCODINGS)
                self._codec = found["encoding"] or "utf-8"  # Binary data fails further on.
            if self._codec and not decoder:
                decoder = codecs.getincrementaldecoder(self._codec)("spacy_nsr.mark")
            try:
                yield decoder.decode(block) if decoder else block.decode("ascii")
            except UnicodeError:  # UTF-16 or UTF-32 by name, without a byte order mark
                raise self._undecodable(1) from None
        yield decoder.decode(b"", final=True) if decoder else ""

    def _lines(self, file: IO[bytes], limit: int) -> Iterator[tuple[int, str]]:
        self._refuse_binary()
        blocks = (block.encode("utf-8", "surrogatepass") for block in self._decode(file))
        text = io.TextIOWrapper(io.BufferedReader(_Blocks(blocks)), "utf-8", "surrogatepass", "")
        number, line = 0, ""
        first_lines: dict[bool, int] = {}
        while True:
            previous, line = line, text.readline(limit + 2)
            if not line:
                return
            # CR CR LF, which Windows makes of CR LF, is one line end and no blank line.
            number += line != "\r\n" or not previous.endswith("\r")
            if len(line) > limit and len(line.rstrip("\r\n")) > limit:
                raise CorpusError(
                    f"{self.name}:{number}: the line is longer than {limit:,} characters. "
                    "Check that this is the right file and format."
                )
            if "\0" in line:
                raise self._binary(number, "binary data")
            if not line.isascii():
                if _UNDECODED.search(line):
                    raise self._undecodable(number)
                if self._is_detected and self._codec == _WESTERN:
                    self._doubt_western(number, line, first_lines)
            yield number, line if previous else line.removeprefix("\ufeff")

    def _doubt_western(self, number: int, line: str, first_lines: dict[bool, int]) -> None:
        """Nearly any bytes pass for Windows-1252, even those of two files that were joined."""
        data = line.encode(_WESTERN)
        is_utf8 = bool(_UTF8.search(data)) and "\ufffd" not in data.decode("utf-8", "replace")
        first_lines.setdefault(is_utf8, number)
        if len(first_lines) > 1:
            raise CorpusError(
                f"{self.name}:{number}: the file mixes encodings: line {first_lines[True]} is "
                f"UTF-8 and line {first_lines[False]} is not. Save all of it as UTF-8, or give "
                "--encoding."
            )
        if not is_utf8 and not self._has_warned:
            self._has_warned = True
            notice(
                f"{self.name}:{number}: the file is not UTF-8, so it is read as {_WESTERN}. "
                "If its letters come out wrong, give --encoding."
            )

    def _refuse_binary(self) -> None:
        for signature, kind in _SIGNATURES.items():
            if self.head.startswith(signature):
                raise self._binary(1, kind)
        if len(_CONTROL.findall(self.start)) > 2 + len(self.start) // 50:
            raise self._binary(1, "binary data")

    def _undecodable(self, number: int) -> CorpusError:
        return CorpusError(
            f"{self.name}:{number}: the line is not valid {self.encoding}. "
            "Name the file's encoding with --encoding, or save all of it as UTF-8."
        )

    def _binary(self, number: int, kind: str) -> CorpusError:
        return CorpusError(
            f"{self.name}:{number}: this is {kind}, not text. Unpack it or export it as text."
        )


def _mark_undecoded(error: UnicodeError) -> tuple[str, int]:
    """Like `surrogateescape`, but for every byte, so that the faulty line can be named."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    undecoded = error.object[error.start : error.end]
    return "".join(chr(0xDC80 | byte) for byte in undecoded), error.end


codecs.register_error("spacy_nsr.mark", _mark_undecoded)


class _Blocks(io.RawIOBase):
    """Blocks of bytes as a stream."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._rest or next(self._blocks, b"")
        data, self._rest = block[: len(buffer)], block[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)
