"""Column files, with a token in each row: look at the file, freeze a layout, and read by it."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice

from ..columns.inference import infer_layout
from ..columns.layout import END_OF_SENTENCE, Layout, cell_at
from ..columns.rows import MAX_ROW, Kind, Row, looks_like_columns, read_rows
from ..containers.workbook import Sheet
from ..entry import Entry, Tokens
from ..errors import CorpusError, RowError, count, notice, quote
from ..input import Input
from ..options import ReadOptions
from ..tagging import Tagging
from ..tags import OUTSIDE, Tag, Tally

_NEW_DOCUMENT = re.compile(r"#+ *(new[-_ ]?doc(ument)?|(begin|start)[-_ ]doc(ument)?)\b", re.I)
_DOCUMENT_ID = re.compile(
    r"#+ *(?:\w+(?:::?|\.))?(?:doc|document)(?:[-_ ]?(?:id|name)\b|(?= *[=:]| +#?\d+\W*$))(.*)",
    re.I,
)
_NEW_SENTENCE = re.compile(r"#+ *(sent(ence)?[-_ ]?id|text) *[=:]", re.I)
_NOT_A_WORD_ID = re.compile(r"\d+[-.]\d+")  # CoNLL-U's multiword ranges and empty nodes
_AS_JSON = (
    "which is not read. Write each text without the markup as a line of JSON, such as "
    '{"text": "Ana rows", "spans": [[0, 3, "PER"]]}'
)
_FOREIGN_FORMS = {
    r"\A#FORMAT=WebAnno": "an old WebAnno TSV. Export the project as WebAnno TSV 3",
    r"\A<!(?i:DOCTYPE html)": "a web page, not columns. Download the raw file",
    r"\Aversion https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`",
    r"\[[^][\n]+\](\([\w:-]+\)|\{ *\"entity\")": f"Rasa's markup, {_AS_JSON}",
    r"(?i)<(b_)?ENAMEX\b": f"MUC's ENAMEX markup, {_AS_JSON}",
    r"\A<\?xml|<(\w+)( [^<>]*)?>[^<]*</\1>": f"XML or inline tags, {_AS_JSON}",
    r"\S[/|](O|[BI]-\w+) \S+[/|](O|[BI]-\w+)\b": f"tagged as WORD/TAG, {_AS_JSON}",
}


class Break(IntEnum):
    NONE = 0
    SENTENCE = 1
    DOCUMENT = 2


@dataclass
class _Draft:
    """A document whose rows are still being read."""

    words: list[str] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)
    lines: array = field(default_factory=lambda: array("q"))
    sentence_starts: list[int] = field(default_factory=list)


def is_mine(file: Input) -> bool:
    if file.gold or file.named_format == "columns":
        return True
    lines = [line for _, line in islice(file.source.lines(checked=False), 200)]
    return all(len(line) <= MAX_ROW for line in lines) and looks_like_columns(lines)


def read(file: Input, tags_from: Sequence[int] = (0,)) -> Iterator[Entry]:
    source = file.source
    for pattern, cause in _FOREIGN_FORMS.items():
        if re.search(pattern, source.start) and not looks_like_columns(source.start.splitlines()):
            raise CorpusError(f"{source.name}:1: this is {cause}.")
    layout = infer_layout(source, file.options, file.gold, tags_from)
    if layout is None:
        file.reading = f"{source.encoding}, no rows"
        return
    if file.gold and layout.other_layers and file.options.tag_column is None:
        _tell_of_layers(file, layout)
    tagging, documents, sentences = Tagging(file, layout.tags), 0, 0
    for draft in _documents(file, layout):
        tokens = Tokens.of_words(draft.words, draft.sentence_starts)
        yield tagging.entry(source.name, tokens, draft.tags, draft.lines)
        documents, sentences = documents + 1, len(draft.sentence_starts)
    tagging.finish()
    is_cut = file.options.split_at_blank_lines or file.options.split_every
    if documents == 1 and len(file.folder.files) == 1 and sentences > 1 and not is_cut:
        notice(
            f"{source.name}: the file marks no boundaries between documents, so its "
            f"{sentences:,} sentences are left whole as one document. "
            "To cut it, give --split-at-blank-lines or --split-every N (sentences)."
        )
    parts = [source.encoding, *layout.describe()[isinstance(source, Sheet) :]]
    file.reading = ", ".join(parts if layout.tag is None else [*parts, tagging.describe()])


def _tell_of_layers(file: Input, layout: Layout) -> None:
    assert layout.tag is not None
    others = ", ".join(str(column + 1) for column in layout.other_layers)
    file.notices.add(
        file.source.name,
        "file",
        f"with several layers of tags, of which column {layout.tag + 1} is read and not {others}. "
        "Choose one with --tag-column.",
    )


def _documents(file: Input, layout: Layout) -> Iterator[_Draft]:
    draft = _Draft()
    for gap, line, word, tag in _tokens(file, layout):
        if gap and len(draft.sentence_starts) == file.options.split_every:
            gap = Break.DOCUMENT
        if gap is Break.DOCUMENT and draft.words:
            yield draft
            draft = _Draft()
        if gap:
            draft.sentence_starts.append(len(draft.words))
        draft.words.append(word)
        draft.tags.append(tag)
        draft.lines.append(line)
    if draft.words:
        yield draft


def _tokens(file: Input, layout: Layout) -> Iterator[tuple[Break, int, str, Tag]]:
    """Each token with its line and its tag, and the break that comes before it."""
    name, marks = file.source.name, _Marks(layout, file.options)
    joined, example = Tally(), ""
    for row in read_rows(file.source, layout.dialect, file.options):
        if row.kind is not Kind.ROW and marks.take(row):
            continue
        if row.number < layout.first_line or row.cells == layout.header:
            marks.add(Break.SENTENCE)
            continue
        if layout.has_word_ids and _NOT_A_WORD_ID.fullmatch(row.cells[0]):
            continue
        try:
            cells = layout.fit(row.cells)
            word, tag = layout.read(cells)
        except RowError as error:
            hint = f" If it is a title, give --skip-lines {row.number}." * marks.at_start
            raise CorpusError(f"{name}:{row.number}: {error}{hint}") from None
        if cells is not row.cells:
            joined.add(row.number)
            example = example or quote(cells, 100)
        yield marks.before(cells, tag), row.number, word, tag
    if joined.total:
        notice(
            f"{name}:{joined.first}: this row has too many separators and is read as {example} "
            f"({count(joined.total, 'such row')} in all). "
            "Separate the columns with tabs to leave no doubt."
        )


class _Marks:
    """Follows blank lines, comments and marking columns to find the break before each token."""

    def __init__(self, layout: Layout, options: ReadOptions) -> None:
        self._layout = layout
        self._blank = Break.SENTENCE if layout.blank_ends_sentence else Break.NONE
        if options.split_at_blank_lines:
            self._blank = Break.DOCUMENT
        self._gap, self.at_start = Break.DOCUMENT, True
        self._is_flagged, self._last_tag = False, OUTSIDE
        self._commented_id = self._document_id = self._sentence_id = ""

    def add(self, gap: Break) -> None:
        self._gap = max(self._gap, gap)

    def take(self, row: Row) -> bool:
        """Note a line that is no plain row. False if it turns out to be a row after all."""
        if row.kind in (Kind.BLANK, Kind.DOCSTART):
            self.add(self._blank if row.kind is Kind.BLANK else Break.DOCUMENT)
            return True
        text = row.text.strip(' \t",;')
        if row.kind is Kind.HASH and self._layout.is_data(row, in_sentence=not self._gap):
            return False
        if _NEW_DOCUMENT.match(text):
            self.add(Break.DOCUMENT)
        elif match := _DOCUMENT_ID.match(text):
            # Some corpora repeat the document's id above each of its sentences.
            if match[1] != self._commented_id:
                self.add(Break.DOCUMENT)
            self._commented_id = match[1]
        elif _NEW_SENTENCE.match(text):
            self.add(Break.SENTENCE)
        return True

    def before(self, cells: list[str], tag: Tag) -> Break:
        """The break before the token of this row."""
        layout, last = self._layout, self._last_tag
        # HIPE also flags the stop of an abbreviation, as in "Dr . Reis".
        goes_on = last.role in "BI" and tag.role in "IE" and tag.label == last.label
        if self._is_flagged and (not goes_on or layout.tags.style == "bare"):
            self.add(Break.SENTENCE)
        if layout.document is not None:
            mark = cell_at(cells, layout.document)
            if mark not in ("", self._document_id):
                self._document_id = mark
                self.add(Break.DOCUMENT)
        if layout.sentence is not None:
            mark = cell_at(cells, layout.sentence)
            if layout.sentence_mark == "end":
                self._is_flagged = END_OF_SENTENCE.search(mark) is not None
            elif layout.sentence_mark == "count":
                self._sentence_id = self._sentence_id or mark  # the number that counts start from
                self.add(Break.SENTENCE if mark == self._sentence_id else Break.NONE)
            elif mark not in ("", self._sentence_id):
                self._sentence_id = mark
                self.add(Break.SENTENCE)
        gap, self._gap, self.at_start, self._last_tag = self._gap, Break.NONE, False, tag
        return gap
