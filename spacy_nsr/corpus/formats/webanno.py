"""WebAnno TSV 3, as INCEpTION exports it. The header declares the columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..entry import UNSURE, Entry, Mark, Tokens
from ..errors import CorpusError, RowError, quote
from ..input import Input
from ..marks import from_utf16

_ROW = re.compile(r"([0-9]+)-[0-9]+(\.[0-9]+)?\t([0-9]{1,15})-([0-9]{1,15})\t[^\t]")
_STACKED = re.compile(r"(?:\\.|[^|\\])+")
_NUMBERED = re.compile(r"(.*[^\\]|.*\\\\)\[([0-9]+)\]")
_ESCAPED = re.compile(r"\\(->|[\\\[\]|_;*tnrfb])")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_BUILT_IN = ("de.tudarmstadt.ukp.", "org.dkpro.")
_FIRST_LAYER = 3  # after the id, the offsets and the token

Layer = tuple[str, list[str]]  # with its features


def is_mine(file: Input) -> bool:
    return file.source.start.lstrip().startswith("#FORMAT=WebAnno TSV 3")


def read(file: Input) -> Iterator[Entry]:
    name, document = file.source.name, None
    layers: list[Layer] = []
    has_other_layers = False
    for number, line in file.source.lines(last_pass=True):
        line = line.rstrip("\r\n")
        if line.startswith("#T_SP="):
            layer, *features = line.removeprefix("#T_SP=").strip().split("|")
            layers.append((layer, list(filter(None, features)) or [""]))
        has_other_layers |= line.startswith("#T_")
        if not line.strip() or line.startswith("#"):
            continue
        try:
            if document is None:
                if not has_other_layers and line.rstrip().count("\t") >= _FIRST_LAYER:
                    raise RowError("WebAnno's header declares no layers. Export the file again.")
                document = _Document(_label_column(file, layers) if file.gold else None)
            document.add(number, line)
        except RowError as error:
            raise CorpusError(f"{name}:{number}: {error}") from None
    file.reading = f"{file.source.encoding}, WebAnno TSV 3"
    if document:
        if document.column is not None:
            file.reading += f", labels in column {document.column + 1}"
        yield document.entry(file)


def _label_column(file: Input, layers: list[Layer]) -> int | None:
    columns = [(layer, feature) for layer, features in layers for feature in features]
    names = [f"{layer.rpartition('.')[2]}.{feature}" for layer, feature in columns]
    if chosen := file.options.tag_column:
        spellings = [{name, *name.split("."), str(i + 4)} for i, name in enumerate(names)]
        found = [i for i, known in enumerate(spellings) if str(chosen) in known]
    else:
        custom = [i for i, (layer, _) in enumerate(columns) if not layer.startswith(_BUILT_IN)]
        lone = {layer for layer, features in layers if len(features) == 1 and features[0]}
        found = [i for i, name in enumerate(names) if name == "NamedEntity.value"]
        found = found or [i for i in custom if columns[i][0] in lone]
        if not found and not custom:  # INCEpTION leaves out a layer that a document does not use.
            file.notices.add(file.source.name, "document", "with no entity layer, so no entities.")
            return None
    if len(found) != 1:
        raise RowError(
            f"cannot tell which of {quote(names, 300)} holds the labels. Name it with --tag-column."
        )
    return _FIRST_LAYER + found[0]


@dataclass
class _Document:
    column: int | None
    tokens: Tokens = field(default_factory=lambda: Tokens([], [], []))
    lines: list[int] = field(default_factory=list)
    marks: dict[object, Mark] = field(default_factory=dict)
    sentence: str = ""
    offset: int = 0  # of the last token, in our text
    units: tuple[int, int] = (0, 0)  # of the last token, in the file's

    def add(self, number: int, line: str) -> None:
        cells, row = line.split("\t"), _ROW.match(line)
        if not row or len(cells) <= (self.column or 0) or (row[2] and not self.lines):
            raise RowError(
                f"{quote(line)} is no WebAnno row: an id, offsets, a token and the columns that "
                "the header declares, with tabs between them. Export the file again."
            )
        start, end = int(row[3]), int(row[4])
        if row[2]:  # part of the last token
            word = self.tokens.words[-1]
            [part] = from_utf16([Mark(start - self.units[0], end - self.units[0], "")], word)
            if not 0 <= part.start <= part.end <= len(word):
                raise RowError(f"the part {start}-{end} lies outside its token. Correct it.")
            start, end = part[:2]
        else:
            self._add_token(number, row[1], _unescape(cells[2]), start, end)
            start, end = 0, len(self.tokens.words[-1])
        if self.column is not None and start < end:
            self._add_marks(cells[self.column].strip(), self.offset + start, self.offset + end)

    def entry(self, file: Input) -> Entry:
        name, marks = file.source.name, list(self.marks.values())
        for _ in (mark for mark in marks if mark.label == UNSURE):
            file.notices.add(name, "span", "with no label, whose tokens count as unknown.")
        return Entry(name, self.tokens.text, marks, self.tokens, lines=self.lines)

    def _add_token(self, number: int, sentence: str, word: str, start: int, end: int) -> None:
        words, spaces, sentence_starts = self.tokens
        if words:
            spaces[-1] = start != self.units[1]
            self.offset += len(words[-1]) + spaces[-1]
        if sentence != self.sentence:
            sentence_starts.append(len(words))
        words.append(word)
        spaces.append(False)
        self.lines.append(number)
        self.sentence, self.units = sentence, (start, end)

    def _add_marks(self, cell: str, start: int, end: int) -> None:
        for value in _STACKED.findall(cell) if cell != "_" else ():
            numbered = _NUMBERED.fullmatch(value)
            value = numbered[1] if numbered else value
            label = UNSURE if value == "*" else _unescape(value)
            key = (numbered[2], label) if numbered else len(self.marks)
            known = self.marks.get(key, Mark(start, end, label))
            self.marks[key] = Mark(min(known.start, start), max(known.end, end), label)


def _unescape(text: str) -> str:
    return _ESCAPED.sub(lambda match: _CONTROLS.get(match[1], match[1]), text)
