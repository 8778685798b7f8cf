"""Putting finished files and folders in their place, so that no reader sees them half written."""

import ctypes
import os
import shutil
import sys
from pathlib import Path

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # Linux's constants


def commit(draft: Path, target: Path) -> None:
    """Move a file over `target`."""
    _sync(draft)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(target)


def replace_folder(draft: Path, target: Path) -> None:
    """Put a folder in the place of `target`, which is kept until the new one is whole."""
    _sync(draft)
    if not target.exists():
        draft.replace(target)
        return
    try:
        _exchange(draft, target)
    except OSError:  # The system cannot swap folders. `recover_folder` mends a kill in between.
        target.replace(_aside(target))
        draft.replace(target)
        shutil.rmtree(_aside(target))


def recover_folder(target: Path) -> None:
    """Clean up after a `replace_folder` that was cut short."""
    if _aside(target).exists() and not target.exists():
        _aside(target).replace(target)
    shutil.rmtree(_aside(target), ignore_errors=True)


def fill_folder(draft: Path, source: Path) -> None:
    """Give `draft` those entries of `source` that it lacks, without copying them if possible."""
    for entry in source.iterdir():
        if (draft / entry.name).exists():
            continue
        if entry.is_dir():
            shutil.copytree(entry, draft / entry.name, copy_function=_link)
        else:
            _link(entry, draft / entry.name)


def _aside(target: Path) -> Path:
    return target.with_name(f"{target.name}.replaced")


def _files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(p for p in path.rglob("*") if p.is_file())


def _sync(path: Path) -> None:
    for file in _files(path):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def _link(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _exchange(first: Path, second: Path) -> None:
    """Swap two folders in one step, which Python's `os` does not offer."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if not rename or rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE):
        raise OSError(f"Cannot exchange {first} and {second}.")
