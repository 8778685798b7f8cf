"""CoNLL-U. The format fixes the columns, and leaves open only where the tags were added."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..entry import Entry
from ..input import Input
from . import columns

_FIRST_ROW = re.compile(r"(1|1-\d+|0\.1)(\t[^\t]+){5}\t(\d+|_)(\t[^\t]+){3}")
_FORM, _UPOS, _MISC = 1, 3, 9
_FIXED = {
    "separator": "\t",
    "quotes": False,
    "comments": True,
    "header": False,
    "token_column": _FORM + 1,
    "sentence_column": "none",
    "document_column": "none",
}


def is_mine(file: Input) -> bool:
    return _FIRST_ROW.match(file.first_row) is not None and _names_usual_columns(file)


def read(file: Input) -> Iterator[Entry]:
    unset = {name: value for name, value in _FIXED.items() if getattr(file.options, name) is None}
    file.options = replace(file.options, **unset)  # type: ignore[arg-type]
    return columns.read(file, tags_from=(_MISC, _UPOS))


def _names_usual_columns(file: Input) -> bool:
    """CoNLL-U Plus may put them in another order."""
    declared = file.source.start.removeprefix("# global.columns =")
    return declared == file.source.start or declared.split()[:2] == ["ID", "FORM"]
