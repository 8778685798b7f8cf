"""The one writer of files and folders. Each is whole or untouched, and none is replaced unasked."""

import errno
import json
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal

from filelock import BaseFileLock, FileLock, Timeout

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# What spaCy saves beside a folder for each component.
_PIPELINE_FILES = {"config.cfg", "meta.json", "tokenizer", "vocab"}


@contextmanager
def write_file(
    path: str | Path, mode: Literal["w", "wb"] = "w", *, force: bool, is_secret: bool = False
) -> Iterator[IO[Any]]:
    """Open a file that appears at `path` once the block has ended without an error.

    Text is written as UTF-8 with `\\n` line ends. A secret is never readable but by its owner.
    """
    text: dict[str, Any] = {"encoding": "utf-8", "newline": "\n"} if mode == "w" else {}
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of the file to write.")
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with _naming(path), path.open(mode, **text) as file:
            yield file
        return
    with replacing(path) as draft:
        if path.exists() and path.stat().st_size and not force:
            raise FileExistsError(
                f"{path} exists. Replace it with --force, or choose another name."
            )
        draft.touch(0o600 if is_secret else 0o666, exist_ok=False)
        with draft.open(mode, **text) as file:
            if path.exists() and not is_secret:
                shutil.copymode(path, draft)
            yield file


@contextmanager
def write_pipeline(folder: Path, components: Iterable[str], *, force: bool) -> Iterator[Path]:
    """Give the place in which to save a pipeline with these components, bound for `folder`."""
    with replacing(folder) as draft:
        check_pipeline_output(folder, components, force=force)
        yield draft


def check_pipeline_output(folder: Path, components: Iterable[str], *, force: bool) -> None:
    """Refuse to save where more would be lost than a pipeline that `force` gives up."""
    for name in components:
        if Path(name).parts != (name,) or name in {*_PIPELINE_FILES, "..", os.sep}:
            raise ValueError(
                f"The component {name!r} cannot be saved, since spaCy takes its name for a folder "
                "inside the pipeline's. Give it a plain name with nlp.rename_pipe."
            )
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        own = {*_PIPELINE_FILES, *json.loads((folder / "meta.json").read_bytes())["components"]}
    except (OSError, ValueError, LookupError, TypeError):
        raise FileExistsError(
            f"{folder} exists, and is no saved pipeline. Choose another place."
        ) from None
    own |= {f"{name}.json" for name in own}  # as the sentencizer saves itself
    if others := sorted(entry.name for entry in folder.iterdir() if entry.name not in own):
        raise FileExistsError(
            f"{folder} holds {others[0]!r}, which is no part of the pipeline in it. Move that "
            "away, or choose another place."
        )
    if not force:
        raise FileExistsError(
            f"{folder} holds a pipeline. Replace it with --force, or choose another place."
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a place for a file or folder, which replaces `path` if the block ends without an error.

    Missing parents are made. The draft's name is fixed, so the next run clears up after a kill.
    """
    target = Path(os.path.realpath(path))  # Write through a symbolic link.
    tag = f"{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):08x}"
    scratch = target.with_name(f".{tag}.draft")
    new, old = scratch / "new", scratch / "old"

    def clear_up() -> None:
        if old.exists() and not target.exists():
            old.rename(target)
        for draft in new, old:
            if draft.is_dir():
                shutil.rmtree(draft)
            draft.unlink(missing_ok=True)

    lock = FileLock(scratch / "lock", timeout=0)
    try:
        _claim(lock, path)
        clear_up()
        with _naming(path):
            yield new
            for file in filter(Path.is_file, [new, *new.rglob("*")]):
                with file.open("rb") as stream:
                    os.fsync(stream.fileno())
            if target.is_dir():  # A folder cannot be renamed over another.
                target.rename(old)
            new.replace(target)
    finally:
        # A signal may have come before the lock was ours. Another run's draft stays.
        with suppress(OSError), lock:
            clear_up()
            shutil.rmtree(scratch)
        lock.release()


def _claim(lock: BaseFileLock, path: Path) -> None:
    try:
        Path(lock.lock_file).parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise FileExistsError(
            f"{path} is being written by another run. Wait for it, or choose another place."
        ) from None
    except OSError as error:
        is_file = isinstance(error, FileExistsError | NotADirectoryError)
        cause = "part of the path is a file" if is_file else error.strerror
        raise OSError(f"Cannot write {path}: {cause}. Choose another place.") from error


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise OSError(
            f"Cannot write {path}: {error.strerror}. Make room, or choose another place."
        ) from error
