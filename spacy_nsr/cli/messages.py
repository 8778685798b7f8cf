"""How the library's errors, warnings and log records reach the user of a command."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from tqdm import tqdm
from typer.core import TyperGroup

from ..corpus import CorpusWarning


class ReportingGroup(TyperGroup):
    """Runs a command so that bad input ends in one message and exit status 1."""

    def invoke(self, ctx: Any) -> Any:
        try:
            with _notices_on_stderr():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Typer ends quietly when a reader such as `head` has had enough.
        except (ValueError, OSError) as error:
            notify(f"Error: {_describe(error)}")
            raise typer.Exit(1) from None


def notify(message: str) -> None:
    """Print a line on standard error, above any progress bar."""
    tqdm.write(message, file=sys.stderr)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error)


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
