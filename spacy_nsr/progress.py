"""The progress of long work, on standard error: a bar on a screen, and plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
_SECONDS_BETWEEN_LINES = 30
_is_silent = ContextVar("is_silent", default=False)


@contextmanager
def silenced(is_silent: bool = True) -> Iterator[None]:
    token = _is_silent.set(is_silent)
    try:
        yield
    finally:
        _is_silent.reset(token)


def say(message: str) -> None:
    """Print a line, above any bar."""
    if not _is_silent.get():
        tqdm.write(message, file=sys.stderr)


@contextmanager
def progress(
    title: str, total: int | None = None, unit: str = "docs", done: int = 0
) -> Iterator[Callable[[int], object]]:
    """Give a function to call with each amount of work that has been done."""
    if not _is_silent.get() and (sys.stderr.isatty() or "ipykernel" in sys.modules):
        with tqdm(desc=title, total=total, initial=done, leave=False, unit=f" {unit}") as bar:
            yield bar.update
        return
    spoke_at = time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, spoke_at
        done += amount
        if time.monotonic() - spoke_at > _SECONDS_BETWEEN_LINES:
            spoke_at = time.monotonic()
            say(f"{title}: {done:,}{f' of {total:,}' if total else ''} {unit}")

    yield advance


def with_progress(
    items: Iterable[Item], title: str, total: int | None = None, unit: str = "docs", done: int = 0
) -> Iterator[Item]:
    with progress(title, total, unit, done) as advance:
        for item in items:
            yield item
            advance(1)
