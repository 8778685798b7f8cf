"""Lists of names: from a file to the tokens that a matcher looks for."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from spacy.language import Language

from ..corpus import CorpusError
from ..corpus.errors import quote
from ..corpus.source import Source
from ..progress import with_progress

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_JSON = re.compile(r'\[\s*($|["{])|\{\s*($|")')
_EMPTY_CELLS = ",;\t \xa0\r\n\ufeff"
_TABLE_ROWS = 5  # With fewer, a comma in each may be chance.


@dataclass(frozen=True)
class NameFile:
    path: Path
    encoding: str | None = None

    def __iter__(self) -> Iterator[str]:
        return iter(_read_names(self.path, self.encoding))


def _read_names(path: Path, encoding: str | None) -> list[str]:
    """A name on each line. A spreadsheet's quotes and empty cells are taken off."""
    with Source(path, encoding) as source:
        lines = [(number, line.strip(_EMPTY_CELLS)) for number, line in source.lines()]
    if not (lines := [(number, line) for number, line in lines if line]):
        raise CorpusError(f"{source.name}: the list is empty. Write a name on each line.")
    if fault := _find_other_form(lines):
        number, line, form = fault
        raise CorpusError(
            f"{source.name}:{number}: {quote(line)} looks like {form}, and not like a name. Keep "
            "only the names, one on each line; put one in double quotes to keep it as it is."
        )
    return [
        quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(line)) else line
        for _, line in lines
    ]


def _find_other_form(lines: list[tuple[int, str]]) -> tuple[int, str, str] | None:
    bare = [(number, line) for number, line in lines if not _QUOTED.fullmatch(line)]
    for number, line in bare:
        if _JSON.match(line):
            return number, line, "JSON"
        if "\t" in line:
            return number, line, "a row of a table"
        if line[0] == '"' and line.count('"') % 2:
            return number, line, "a quoted cell with a line break"
    for separator in ",;|":
        rows = [(number, line) for number, line in bare if separator in line]
        if len(rows) >= max(_TABLE_ROWS, 0.8 * len(lines)):
            return *rows[0], "a row of a table"
        if len(lines) == 1 and rows and rows[0][1].count(separator) > 1:
            return *rows[0], "several names"
    return None


def tokenise_names(nlp: Language, names: Iterable[str]) -> list[tuple[str, ...]]:
    """Each name in the pipeline's tokens, and split at spaces, as a file's own tokens may be."""
    spellings = {" ".join(unicodedata.normalize("NFC", name).split()) for name in names} - {""}
    # Word processors and keyboards disagree on the apostrophe.
    spellings |= {s.replace(*pair) for s in spellings for pair in ("'\u2019", "\u2019'")}
    phrases = {tuple(name.split()) for name in spellings}
    for name in with_progress(spellings, "Tokenising", unit="names"):
        phrases.add(tuple(token.text for token in nlp.make_doc(name)))
    return sorted(phrases)
