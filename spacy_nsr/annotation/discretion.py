"""Keeping the input's text out of the messages of a job that redacts it."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spacy.vocab import Vocab

from ..corpus import CorpusError, ReadOptions
from ..corpus.records import Record, read_records
from ..corpus.source import display_name

WITHHELD = "The cause is withheld, as it may quote the text. Run without --redact to see it."
_POSITION = re.compile(r"(:[0-9]+)?(, [a-z]+ [0-9]+)*")
_QUOTATION = re.compile(r"(?<![ac-z])['\"].*", re.DOTALL)  # but not the apostrophe in "file's"


def read_discreetly(
    name: str,
    files: Sequence[Path],
    vocab: Vocab,
    options: ReadOptions,
    on_error: Callable[[CorpusError], None],
) -> Iterator[Record]:
    """`read_records`, with errors that give only a place."""
    names = sorted({name, *map(display_name, files)}, key=len, reverse=True)

    def withheld(error: CorpusError) -> CorpusError:
        file = next(filter(str(error).startswith, names), name)
        position = _POSITION.match(str(error), len(file)) if str(error).startswith(file) else None
        return CorpusError(f"{file}{position[0] if position else ''}: cannot be read. {WITHHELD}")

    try:
        yield from read_records(name, files, vocab, options, lambda e: on_error(withheld(e)))
    except CorpusError as error:
        raise withheld(error) from None


@contextmanager
def discreet_warnings() -> Iterator[None]:
    """End each warning at its first quotation."""
    show = warnings.showwarning

    def show_start(message: Warning | str, *place: Any) -> None:
        show(_QUOTATION.sub("... (the rest is withheld)", str(message)), *place)

    with warnings.catch_warnings():
        warnings.showwarning = show_start  # type: ignore[assignment]
        yield
