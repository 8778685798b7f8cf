"""Lists of names: from a file to the tokens that a matcher looks for."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..corpus import CorpusError
from ..corpus.errors import count, printable, quote
from ..corpus.source import Source
from ..pipeline.hints import NameList
from ..progress import say, with_progress

Names = str | Path | Iterable[str]  # a file, or the names themselves
NamesByLabel = Mapping[str, Names] | Iterable[tuple[str, Names]]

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


def by_label(names: NamesByLabel) -> list[tuple[str, Names]]:
    return list(names.items() if isinstance(names, Mapping) else names)


class ListMatcher:
    """Finds the names of some lists. One in lower case counts in any case, and others as written.

    A name that two labels claim is left for the model to decide.
    """

    def __init__(self, nlp: Language, lists: Iterable[tuple[str, Names]]) -> None:
        self._finders: list[tuple[str, NameList]] = []
        self._found = Counter[str]()
        for label, names in lists:
            phrases = tokenise_names(
                nlp, NameFile(Path(names)) if isinstance(names, str | Path) else names
            )
            lower = [words for words in phrases if "".join(words).islower()]
            cased = [words for words in phrases if not "".join(words).islower()]
            cased += [tuple(map(str.upper, words)) for words in cased if words[1:] or words[0][4:]]
            self._finders += [(label, NameList(lower, True)), (label, NameList(cased, False))]
        self.labels = list(dict.fromkeys(label for label, _ in self._finders))

    def __call__(self, doc: Doc) -> list[Span]:
        claims = defaultdict(set)
        # A name goes on over any space, and over a line's end, but not over a blank line.
        words = [token for token in doc if not token.is_space or token.text.count("\n") > 1]
        plain = doc if len(words) == len(doc) else Doc(doc.vocab, [word.text for word in words])
        for label, find in self._finders:
            for start, end in find(plain) if find.phrases else ():
                claims[words[start].i, words[end - 1].i + 1].add(label)
        spans = [
            Span(doc, *bounds, min(labels)) for bounds, labels in claims.items() if len(labels) == 1
        ]
        self._found.update(span.label_ for span in spans)
        return spans

    def report(self) -> None:
        if missing := [label for label in self.labels if not self._found[label]]:
            raise ValueError(
                f"No name of the list for {printable(missing[0])} occurs in the texts. Check "
                "that it has one name on each line, spelt as the texts spell it."
            )
        for label in self.labels:
            say(f"The list for {printable(label)} has {count(self._found[label], 'match')}.")


def tokenise_names(nlp: Language, names: Iterable[str]) -> list[tuple[str, ...]]:
    """Each name in the pipeline's tokens, and split at spaces, as a file's own tokens may be."""
    spellings = {" ".join(name.split()) for name in names} - {""}
    spellings = {unicodedata.normalize(form, s) for s in spellings for form in ("NFC", "NFD")}
    # Word processors and keyboards disagree on the apostrophe.
    spellings |= {s.replace(*pair) for s in spellings for pair in ("'\u2019", "\u2019'")}
    phrases = {tuple(name.split()) for name in spellings}
    for name in with_progress(spellings, "Tokenising", unit="names"):
        phrases.add(tuple(token.text for token in nlp.make_doc(name)))
    return sorted(phrases)
