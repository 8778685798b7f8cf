"""WebAnno TSV 3, as INCEpTION exports it. The header declares the columns."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import PurePath

from ..entry import UNSURE, Entry, Mark, Tokens
from ..errors import CorpusError, RowError, count, notice, quote
from ..input import Input
from ..marks import from_utf16
from ..source import File, Source

_ROW = re.compile(r"([0-9]+)-[0-9]+(\.[0-9]+)?\t([0-9]{1,15})-([0-9]{1,15})(\t|$)")
_STACKED = re.compile(r"(?:\\.|[^|\\])+")
_NUMBERED = re.compile(r"(.*[^\\]|.*\\\\)\[([0-9]+)\]")
_ESCAPED = re.compile(r"\\(->|[\\\[\]|_;*tnrfb])")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_BUILT_IN = ("de.tudarmstadt.ukp.", "org.dkpro.")
_FIRST_LAYER = 3  # after the id, the offsets and the token
_NAMED_ENTITY = "NamedEntity.value"
_BEFORE_ANNOTATION = "INITIAL_CAS"


def is_mine(file: Input) -> bool:
    return _is_webanno(file.source)


def annotators_files(files: list[File], gold: bool) -> list[File]:
    """Of a whole project's export, only the documents as people annotated them."""
    paths = [PurePath(str(file)) for file in files]
    roots = {path.parent for path in paths if path.match("exportedproject*.json")}
    roots |= {p.parents[2] for p in paths if p.stem == _BEFORE_ANNOTATION and _stage(p)}
    kept = [
        file
        for file, path in zip(files, paths, strict=True)
        if not roots or roots.isdisjoint(path.parents) or _stage(path)
        if not (gold and len(files) > 1 and path.stem == _BEFORE_ANNOTATION)
    ]
    if len(kept) < len(files):
        first = min(set(map(str, files)) - set(map(str, kept)))
        total = count(len(files) - len(kept), "such file")
        notice(f"{first}: skipped, as it is no annotator's WebAnno TSV ({total}).")
    return kept


def read(file: Input) -> Iterator[Entry]:
    name, document = file.source.name, _Document(_label_column(file) if file.gold else None)
    has_layers = False
    for number, line in file.source.lines(last_pass=True):
        has_layers |= line.startswith("#T_")
        if not line.strip() or line.startswith("#"):
            continue
        try:
            if not has_layers and line.rstrip().count("\t") >= _FIRST_LAYER:
                raise RowError("WebAnno's header declares no layers. Export the file again.")
            document.add(number, line.rstrip("\r\n"))
        except RowError as error:
            raise CorpusError(f"{name}:{number}: {error}") from None
    file.reading = f"{file.source.encoding}, WebAnno TSV 3"
    file.reading += f", labels in {file.folder.layer}" * bool(file.folder.layer)
    if document.lines:
        entry, path = document.entry(file), PurePath(name)
        if stage := _stage(path):
            entry.key, entry.rank = ("WebAnno", path.parent.name), (stage == "curation",)
        yield entry


def _is_webanno(source: Source) -> bool:
    return source.start.lstrip().startswith("#FORMAT=WebAnno TSV 3")


def _stage(path: PurePath) -> str | None:
    """A project's export has `annotation/DOCUMENT/USER.tsv`, and the same under `curation`."""
    return next(
        (stage for stage in ("annotation", "curation") if path.match(f"{stage}/*/*.tsv")), None
    )


def _columns(source: Source) -> list[tuple[str, str]]:
    """The layer and the feature of each column of spans."""
    lines = (line.strip() for _, line in source.lines())
    header = takewhile(lambda line: not line[:1].isdigit(), lines)
    layers = [
        line.removeprefix("#T_SP=").split("|") for line in header if line.startswith("#T_SP=")
    ]
    return [(layer, name) for layer, *names in layers for name in list(filter(None, names)) or [""]]


def _short(column: tuple[str, str]) -> str:
    return f"{column[0].rpartition('.')[2]}.{column[1]}"


def _label_column(file: Input) -> int | None:
    """INCEpTION leaves out the layers that a document does not use, so all files have a say."""
    own, chosen = _columns(file.source), str(file.options.tag_column or "")
    if chosen.isdecimal() and 0 < int(chosen) - _FIRST_LAYER <= len(own):
        return int(chosen) - 1
    if file.folder.layer is None:
        columns = dict.fromkeys(own)
        for path in file.folder.files if len(file.folder.files) > 1 else ():
            with suppress(OSError, CorpusError), Source(path, file.options.encoding) as other:
                columns |= dict.fromkeys(_columns(other) if _is_webanno(other) else ())
        file.folder.layer = _choose_layer(file.source.name, list(columns), chosen)
    names = list(map(_short, own))
    return _FIRST_LAYER + names.index(file.folder.layer) if file.folder.layer in names else None


def _choose_layer(place: str, columns: list[tuple[str, str]], chosen: str) -> str:
    names = list(map(_short, columns))
    custom = [column for column in columns if not column[0].startswith(_BUILT_IN)]
    if chosen:
        found = [name for name in names if chosen in (name, *name.split("."))]
    else:
        widths = Counter(layer for layer, _ in custom)
        found = [_short(column) for column in custom if widths[column[0]] == 1 and column[1]]
    if _NAMED_ENTITY in (found if chosen else names):
        return _NAMED_ENTITY
    if len(found) != 1 and (custom or chosen):
        raise CorpusError(
            f"{place}: cannot tell which of {quote(names, 300)} holds the labels. "
            "Name it with --tag-column."
        )
    return found[0] if found else ""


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
        if row and row[3] == row[4]:  # an annotation of no width
            return
        if not row or len(cells) <= (self.column or 2) or not (self.lines if row[2] else cells[2]):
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
            # WebAnno escapes tokens, and INCEpTION does not. The offsets tell.
            is_plain = len(cells[2].encode("utf-16-le")) == 2 * (end - start)
            self._add_token(
                number, row[1], cells[2] if is_plain else _unescape(cells[2]), start, end
            )
            start, end = 0, len(self.tokens.words[-1])
        if self.column is not None and start < end:
            self._add_marks(cells[self.column].strip(), self.offset + start, self.offset + end)

    def entry(self, file: Input) -> Entry:
        name, marks = file.source.name, list(self.marks.values())
        for _ in (mark for mark in marks if mark.label == UNSURE):
            file.notices.add(name, "span", "with no label, whose tokens count as unknown.")
        return Entry(
            name, self.tokens.text, marks, self.tokens, can_say_empty=False, lines=self.lines
        )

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
