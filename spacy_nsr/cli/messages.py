"""How the library's errors, warnings and log records reach the user of a command."""

import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from thinc.api import ConfigValidationError
from tqdm import tqdm
from typer.core import TyperGroup

from ..corpus import CorpusError, CorpusWarning
from ..corpus.errors import printable


class ReportingGroup(TyperGroup):
    """Runs a command so that bad input ends in one message and exit status 1."""

    def invoke(self, ctx: Any) -> Any:
        try:
            with _notices_on_stderr(), _unwinding_on_signals():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Typer ends quietly when a reader such as `head` has had enough.
        except (ValueError, OSError) as error:
            notify(*_describe(error))
            raise typer.Exit(1) from None


def notify(*lines: str) -> None:
    """Print lines on standard error, above any progress bar."""
    tqdm.write("\n".join(map(printable, lines)), file=sys.stderr)


def show(*lines: str) -> None:
    """Print lines on standard output. A label or name in one cannot start another."""
    typer.echo("\n".join(map(printable, lines)))


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let a request to terminate remove drafts, as Ctrl-C does. `nohup` keeps its effect."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [n for n in numbers if is_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _describe(error: Exception) -> list[str]:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return [f"Error: {error.filename}: {error.strerror}"]
    if isinstance(error, OSError | CorpusError):
        return [f"Error: {error}"]
    # spaCy's messages have line breaks, which only the table of a config's faults needs.
    lines = f"Error: {error}".split("\n")
    is_table = isinstance(error.__cause__ or error, ConfigValidationError)
    return lines if is_table else [" ".join(filter(None, lines))]


class _NotifyHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notify(record.getMessage())


@contextmanager
def _notices_on_stderr() -> Iterator[None]:
    shown: set[str] = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            notify(f"Notice: {message}")

    logger = logging.getLogger("spacy_nsr")
    handler, level = _NotifyHandler(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", CorpusWarning)
            warnings.showwarning = show_warning
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
