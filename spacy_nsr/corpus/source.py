"""The bytes of a file, a pipe or a gzip stream, and their text as numbered lines."""

import codecs
import gzip
import io
import os
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from .errors import SURROGATE, CorpusError, RowError, notice

File = Path | zipfile.Path

MAX_LINE = 20_000_000  # characters; a line of JSON or of raw text may be a whole document
MAX_WHOLE = 500_000_000  # bytes of a file that cannot be streamed
_HEAD, _BLOCK = 4096, 65_536
_SIGNATURES = {
    b"PK\x03\x04": "a ZIP archive or an Office file",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"%PDF-": "a PDF file",
    b"BZh91AY": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_UTF8 = re.compile(rb"\xc3[\x80-\xbf]|\xe2\x80[\x90-\xa7]")  # an accented letter, a dash or a quote


def display_name(path: File) -> str:
    """The file's name, with any byte that is not UTF-8 spelt out, so that it can be written."""
    name = os.fsencode(str(path)).decode("utf-8", "backslashreplace")
    return "<stdin>" if name == "-" else name


class Source:
    """Input that can be read more than once, also from a pipe. The path `-` is standard input."""

    def __init__(self, path: File, encoding: str | None = None) -> None:
        self.path = path
        self.name = display_name(path)
        self._codec, self._is_guess, self._has_warned = encoding, False, False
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
        try:
            is_zipped = self._is_zipped
            with self._open_raw(last_pass) as raw:
                yield gzip.GzipFile(fileobj=raw) if is_zipped else raw  # type: ignore[misc]
        except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error) as error:
            raise CorpusError(
                f"{self.name}: the compressed data is damaged or cut short ({error}). "
                "Copy or compress the file again."
            ) from error

    @cached_property
    def seekable(self) -> IO[bytes]:
        """For formats with their index at the end. A pipe or a packed file is read whole."""
        if isinstance(self.path, Path) and self._pipe is None and not self._is_zipped:
            return self._resources.enter_context(self.path.open("rb"))
        return io.BytesIO(self.data())

    @cached_property
    def members(self) -> dict[str, zipfile.Path]:
        """The files in a ZIP archive, which Office files are too. Any other file has none."""
        if not self.head.startswith(b"PK\x03\x04"):
            return {}
        try:
            archive = zipfile.ZipFile(self.seekable)
            files = [member for member in archive.infolist() if not member.is_dir()]
            for member in files:
                archive.open(member).close()
        except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
            raise CorpusError(
                f"{self.name}:1: this ZIP archive or Office file is damaged, cut short or locked "
                f"({str(error)!r}). Save it again, or unpack it."
            ) from error
        self.check_size(sum(member.file_size for member in files))
        archive.filename = self.name
        root = zipfile.Path(archive)
        return {member.filename: root / member.filename for member in files}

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
        whole = io.BytesIO()
        with self.open() as file:
            while block := file.read(_BLOCK):
                whole.write(block)
                self.check_size(whole.tell())
        return whole.getvalue()

    def text(self) -> str:
        """All the text, with its line ends as they are."""
        return "".join(line for _, line in self._lines(io.BytesIO(self.data()), MAX_WHOLE, True))

    def lines(
        self, limit: int = MAX_LINE, last_pass: bool = False, checked: bool = True
    ) -> Iterator[tuple[int, str]]:
        """Each line with its number and its line end. Only CR and LF end a line.

        A form that can skip a bad record takes them unchecked, and calls `check` on each record.
        """
        with self.open(last_pass) as file:
            previous = 0
            for number, line in self._lines(file, limit, checked):
                if number > previous:
                    yield number, line
                previous = number

    def check(self, text: str) -> str:
        """The text, unless its bytes were not in the file's encoding."""
        if "\0" in text:
            raise RowError("this is binary data, not text. Unpack it or export it as text.")
        if not text.isascii() and SURROGATE.search(text):
            raise RowError(
                f"the line is not valid {self.encoding}. "
                "Name the file's encoding with --encoding, or save all of it as UTF-8."
            )
        # Nearly any bytes pass for a code page, even those of two files that were joined.
        data = text.encode(self.encoding, "replace") if self._is_guess else b""
        has_utf8 = len(data) == len(text) and _UTF8.search(data)
        if has_utf8 and "\ufffd" not in data.decode(errors="replace"):
            raise RowError(
                "the file mixes encodings: this line is UTF-8, and others are not. "
                "Save all of it as UTF-8, or give --encoding."
            )
        return text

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
            # UTF-16 and Japanese mail's ISO 2022 may have no byte beyond ASCII.
            is_plain = block.isascii() and b"\x1b$" not in block and (i or b"\0" not in block)
            if not self._codec and not is_plain:
                block += file.read(_BLOCK)
                self._codec = _encoding_of(block)
                self._is_guess = not self.encoding.startswith(("UTF", "ascii"))
            if self._codec and not decoder:
                decoder = codecs.getincrementaldecoder(self._codec)("spacy_nsr.mark")
            try:
                yield decoder.decode(block) if decoder else block.decode("ascii")
            except UnicodeError:  # UTF-16 or UTF-32 by name, without a byte order mark
                raise CorpusError(
                    f"{self.name}:1: the file is not valid {self.encoding}. Check --encoding."
                ) from None
        yield decoder.decode(b"", final=True) if decoder else ""

    def _lines(self, file: IO[bytes], limit: int, checked: bool) -> Iterator[tuple[int, str]]:
        self._refuse_binary()
        blocks = (block.encode("utf-8", "surrogatepass") for block in self._decode(file))
        text = io.TextIOWrapper(io.BufferedReader(_Blocks(blocks)), "utf-8", "surrogatepass", "")
        number, previous = 0, ""
        for line in iter(partial(text.readline, limit + 2), ""):
            # CR CR LF, which Windows makes of CR LF, is one line end and no blank line.
            number += line != "\r\n" or not previous.endswith("\r")
            try:
                if len(line) > limit and len(line.rstrip("\r\n")) > limit:
                    raise RowError(
                        f"the line is longer than {limit:,} characters. "
                        "Check that this is the right file and format."
                    )
                if checked:
                    self.check(line)
            except RowError as error:
                raise CorpusError(f"{self.name}:{number}: {error}") from None
            if self._is_guess and not self._has_warned and not line.isascii():
                self._has_warned = True
                notice(
                    f"{self.name}:{number}: the file is not UTF-8, so it is read as {self._codec}. "
                    "If its letters come out wrong, give --encoding."
                )
            yield number, line if previous else line.removeprefix("\ufeff")
            previous = line

    def _refuse_binary(self) -> None:
        kinds = [kind for start, kind in _SIGNATURES.items() if self.head.startswith(start)]
        if kinds or len(_CONTROL.findall(self.start)) > 2 + len(self.start) // 50:
            raise CorpusError(
                f"{self.name}:1: this is {[*kinds, 'binary data'][0]}, not text. "
                "Unpack it or export it as text."
            )


def _encoding_of(data: bytes) -> str:
    import chardet

    # For one damaged byte in UTF-8, chardet names a code page, which would garble all the rest.
    sound = data.decode("utf-8", "ignore")
    if len(sound) - len(sound.encode("ascii", "ignore")) > len(data) - len(sound.encode()):
        data = sound.encode()
    found = chardet.detect(data, prefer_superset=True)["encoding"]
    return found or "utf-8"  # Binary data fails further on.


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
