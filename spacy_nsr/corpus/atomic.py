"""Writing a file so that it is either complete or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal


@contextmanager
def atomic_write(path: str | Path, mode: Literal["w", "wb"] = "w") -> Iterator[IO[Any]]:
    """Open a file that replaces `path` only once the block has ended without an error.

    Missing folders are made. Text is written as UTF-8 with `\\n` line ends.
    """
    text: dict[str, Any] = {"encoding": "utf-8", "newline": "\n"} if mode == "w" else {}
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of the file to write.")
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with path.open(mode, **text) as file:
            yield file
        return

    target = Path(os.path.realpath(path))  # Write through a symbolic link.
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
    except OSError as error:
        cause = "part of the path is a file" if type(error) is FileExistsError else error.strerror
        raise OSError(f"Cannot write {path}: {cause}. Choose another place.") from error
    try:
        with draft.open(mode, **text) as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
