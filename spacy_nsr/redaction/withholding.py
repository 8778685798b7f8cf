"""What redaction cannot read, it withholds: a record's other fields, and the input in messages."""

import io
import logging
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import fields
from typing import Any

from ..corpus import CorpusError, CorpusWarning, ReadOptions
from ..corpus.errors import count, notice, printable
from ..corpus.records import Record

WITHHELD = "The cause is withheld, as it may quote the text. Run without --redact to see it."
_FLAGS = {f"--{option.name.replace('_', '-')}" for option in fields(ReadOptions)}
# What follows a file's name in a place: an archive's member, a sheet's title, and numbers.
_POSITION = re.compile(
    r"(?P<inner>[/\\].*?(?=:[0-9 ]|, message |$))?(?:\[[^]]*\])?"
    r"(?P<numbers>(?::[0-9]+)?(?:, [a-z]+ [0-9]+)*)"
)
_QUOTATION = re.compile(r"(?<![a-zA-Z])b?['\"].*", re.DOTALL)  # but not the apostrophe in "file's"

_OnError = Callable[[CorpusError], None]


def only_fields(
    records: Iterable[Record], keep: Collection[str], text_key: str, has_key: bool
) -> Iterator[Record]:
    """The records without their other fields: a model cannot tell who `gashcombe` or `4471` is."""
    unused, trimmed = set(keep), 0
    for record in records:
        kept = {name: value for name, value in record.fields.items() if name in keep}
        unused -= kept.keys()
        others = {k: v for k, v in record.fields.items() if k not in kept and k != text_key}
        trimmed += bool(others)
        yield record._replace(fields=kept, withheld=others if has_key else None)
    if unused:
        notice(f"no record has what --keep-fields calls {', '.join(sorted(unused))}.")
    elif trimmed and not keep:
        notice(f"left out the other fields of {count(trimmed, 'record')}. See --keep-fields.")


class Censor:
    """Rewrites messages about the input that the user gave as `source`.

    The files in a folder are called by number, since their names are input too.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._names = {source: source}

    def number(self, files: Iterable[str]) -> None:
        for number, file in enumerate(files, 1):
            for spelling in file, printable(file):
                self._names.setdefault(spelling, f"{self._source}, file {number}")

    def records(
        self, read: Callable[[_OnError], Iterable[Record]], on_error: _OnError
    ) -> Iterator[Record]:
        """What `read` gives, with places and errors that are safe to show."""
        try:
            for record in read(lambda error: on_error(self._error(error))):
                yield record._replace(place=self._place(record.place))
        except Exception as error:  # A parser's own errors quote the text too.
            raise (error if WITHHELD in str(error) else self._error(error)) from None

    def _place(self, message: str) -> str:
        """The file and line that a message starts with."""
        return self._split(message)[0]

    def _error(self, error: Exception) -> CorpusError:
        flags = sorted(_FLAGS.intersection(re.findall("--[a-z-]+", str(error))))
        advice = f" It names {' and '.join(flags)}." if flags else ""
        return CorpusError(f"{self._place(str(error))}: cannot be read. {WITHHELD}{advice}")

    def _notice(self, message: str) -> str:
        """A reader's notice, which has the input's words only in its place and in quotes."""
        place, rest = self._split(message)
        start = _QUOTATION.sub("... (the rest is withheld)", rest)
        cause = re.sub(r".*: |.*[/\\].*", "", start)  # The name of a file may hold a colon.
        return f"{place}: {cause or WITHHELD}"

    def _split(self, message: str) -> tuple[str, str]:
        ends = [mark.start() for mark in re.finditer(r"[:,[ /\\]|$", message[:4096])]
        for end in reversed(ends):
            if (name := self._names.get(message[:end])) and (at := _POSITION.match(message, end)):
                inner = ", a file in it" if at["inner"] else ""
                return name + inner + at["numbers"], message[at.end() :]
        return self._source, message

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Rewrite the warnings and the readers' log in this block."""
        show = warnings.showwarning

        def show_censored(message: Warning | str, kind: type[Warning], *place: Any) -> None:
            if issubclass(kind, CorpusWarning):
                show(self._notice(str(message)), kind, *place)
            else:
                show(f"{kind.__name__}. {WITHHELD}", kind, *place)

        def censor_log(record: logging.LogRecord) -> bool:
            if record.name.startswith("spacy_nsr.corpus"):
                reading = self._notice(record.getMessage())  # It may end in a field's name.
                record.msg, record.args = re.sub(r", [^,]*withheld\)$", "", reading), ()
            return True

        with warnings.catch_warnings(), ExitStack() as stack:
            warnings.showwarning = show_censored  # type: ignore[assignment]
            for handler in logging.getLogger("spacy_nsr").handlers:
                handler.addFilter(censor_log)
                stack.callback(handler.removeFilter, censor_log)
            yield


@contextmanager
def muted() -> Iterator[None]:
    """Withhold what a pipeline prints, logs or warns of, which may quote the text in any way."""
    printed, level = io.StringIO(), logging.root.manager.disable
    logging.disable()
    try:
        with redirect_stdout(printed), redirect_stderr(printed), warnings.catch_warnings():
            warnings.showwarning = lambda *_: print(file=printed)
            yield
    finally:
        logging.disable(level)
    if printed.tell():
        notice(f"the pipeline printed or warned of something. {WITHHELD}")
