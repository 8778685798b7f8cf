"""Putting finished files and folders in their place, so that no reader sees them half written."""

import ctypes
import os
import shutil
import sys
from pathlib import Path

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # Linux's constants


def commit(draft: Path, target: Path) -> None:
    """Move a file over `target`, or a folder to a `target` that does not exist yet."""
    _sync(draft)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(target)


def update_folder(changes: Path, target: Path) -> None:
    """Replace those entries of `target` that `changes` has too, without copying the others."""
    _sync(changes)
    changed_files = _files(changes)
    try:
        for entry in target.iterdir():
            if not (changes / entry.name).exists():
                _link(entry, changes / entry.name)
        _exchange(changes, target)
    except OSError:
        # The system cannot swap folders. File by file, the pipeline still loads at every moment.
        for file in changed_files:
            commit(file, target / file.relative_to(changes))


def _files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(p for p in path.rglob("*") if p.is_file())


def _sync(path: Path) -> None:
    for file in _files(path):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def _link(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, copy_function=os.link)
    else:
        os.link(source, target)


def _exchange(first: Path, second: Path) -> None:
    """Swap two folders in one step, which Python's `os` does not offer."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if not rename or rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE):
        raise OSError(f"Cannot exchange {first} and {second}.")
