"""The last step of reading a column file: rows to sentences, entities and Docs."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from spacy.tokens import Doc
from spacy.vocab import Vocab

from .docs import TokenSpan, remember_place, set_gold_entities
from .errors import CorpusError, count, notice, quote
from .inference import infer_layout
from .layout import END_OF_SENTENCE, Layout, cell_at
from .options import ReadOptions
from .rows import Kind, Row, read_rows
from .source import Source
from .tags import UNKNOWN, EntityFinder, RowError, Tag, Tally

_NEW_DOCUMENT = re.compile(r"#+ *(new[-_ ]?doc(ument)?|(begin|start)[-_ ]doc(ument)?)\b", re.I)
_DOCUMENT_ID = re.compile(
    r"#+ *(?:\w+(?:::?|\.))?(?:doc|document)(?:[-_ ]?(?:id|name)\b|(?= *[=:]| +#?\d+\W*$))(.*)",
    re.I,
)
_NEW_SENTENCE = re.compile(r"#+ *(sent(ence)?[-_ ]?id|text) *[=:]", re.I)
_NOT_A_WORD_ID = re.compile(r"\d+[-.]\d+")  # CoNLL-U's multiword ranges and empty nodes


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


class ColumnFile:
    """The Docs of a column file. Once they have been read, `describe` says how."""

    def __init__(self, source: Source, options: ReadOptions, need_tags: bool = True) -> None:
        self.source, self.options = source, options
        self.layout = infer_layout(source, options, need_tags)
        self._finder = EntityFinder()
        self._joined = Tally()
        self._joined_example = ""

    def docs(self, vocab: Vocab, alone: bool = True) -> Iterator[Doc]:
        """The documents. `alone` is false in a folder, where one a file is the rule."""
        if self.layout is None:
            return
        draft, is_first = _Draft(), True
        for gap, line, word, tag in self._tokens(self.layout):
            if gap and len(draft.sentence_starts) == self.options.split_every:
                gap = Break.DOCUMENT
            if gap is Break.DOCUMENT and draft.words:
                yield self._make_doc(draft, vocab)
                draft, is_first = _Draft(), False
            if gap:
                draft.sentence_starts.append(len(draft.words))
            draft.words.append(word)
            draft.tags.append(tag)
            draft.lines.append(line)
        if draft.words:
            doc = self._make_doc(draft, vocab)
            self._give_notices(self.layout, draft if is_first and alone else None)
            yield doc

    def describe(self) -> str:
        if self.layout is None:
            return f"{self.source.encoding}, no rows"
        description = f"{self.source.encoding}, {self.layout.describe()}"
        if self.layout.tag is None:
            return description
        scheme = self._finder.scheme(self.layout.tags)
        return f"{description}, {'bare types' if scheme == 'bare' else scheme.upper()}"

    def _tokens(self, layout: Layout) -> Iterator[tuple[Break, int, str, Tag]]:
        """Each token with its line and its tag, and the break that comes before it."""
        marks = _Marks(layout, self.options)
        for row in read_rows(self.source, layout.dialect, self.options):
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
                raise CorpusError(f"{self.source.name}:{row.number}: {error}{hint}") from None
            if cells is not row.cells:
                self._joined.add(row.number)
                self._joined_example = self._joined_example or quote(cells, 100)
            yield marks.before(cells), row.number, word, tag

    def _make_doc(self, draft: _Draft, vocab: Vocab) -> Doc:
        size, starts = len(draft.words), draft.sentence_starts
        is_start: list[bool | int | None] = [False] * size
        entities: list[TokenSpan] = []
        for start, end in zip(starts, [*starts[1:], size], strict=True):
            is_start[start] = True
            entities += self._finder.find(draft.tags[start:end], draft.lines[start:end], start)
        doc = Doc(vocab, words=draft.words, spaces=[True] * size, sent_starts=is_start)
        set_gold_entities(doc, entities, (i for i, tag in enumerate(draft.tags) if tag is UNKNOWN))
        remember_place(doc, self.source.name, draft.lines)
        return doc

    def _give_notices(self, layout: Layout, only_document: _Draft | None) -> None:
        name, scheme = self.source.name, self._finder.scheme(layout.tags)
        for tally in self._finder.irregular(scheme):
            lacks = "opening" if tally is self._finder.unopened else "closing"
            notice(
                f"{name}:{tally.first_line}: this entity lacks the {lacks} tag that "
                f"{scheme.upper()} asks for ({tally.total:,} in all). It is kept, as in conlleval."
            )
        if self._joined.total:
            notice(
                f"{name}:{self._joined.first_line}: this row has too many separators and is read "
                f"as {self._joined_example} ({count(self._joined.total, 'such row')} in all). "
                "Separate the columns with tabs to leave no doubt."
            )
        is_cut = self.options.split_at_blank_lines or self.options.split_every
        if only_document and len(only_document.sentence_starts) > 1 and not is_cut:
            notice(
                f"{name}: the file marks no boundaries between documents, so its "
                f"{len(only_document.sentence_starts):,} sentences are left whole as one document. "
                "To cut it, give --split-at-blank-lines or --split-every N (sentences)."
            )


class _Marks:
    """Follows blank lines, comments and marking columns to find the break before each token."""

    def __init__(self, layout: Layout, options: ReadOptions) -> None:
        self._layout = layout
        self._blank = Break.SENTENCE if layout.blank_ends_sentence else Break.NONE
        if options.split_at_blank_lines:
            self._blank = Break.DOCUMENT
        self._gap, self.at_start = Break.DOCUMENT, True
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

    def before(self, cells: list[str]) -> Break:
        """The break before the token of this row."""
        layout, after = self._layout, Break.NONE
        if layout.document is not None:
            mark = cell_at(cells, layout.document)
            if mark not in ("", self._document_id):
                self._document_id = mark
                self.add(Break.DOCUMENT)
        if layout.sentence is not None:
            mark = cell_at(cells, layout.sentence)
            if layout.sentence_mark == "end":
                after = Break.SENTENCE if END_OF_SENTENCE.search(mark) else Break.NONE
            elif layout.sentence_mark == "count":
                self._sentence_id = self._sentence_id or mark  # the number that counts start from
                self.add(Break.SENTENCE if mark == self._sentence_id else Break.NONE)
            elif mark not in ("", self._sentence_id):
                self._sentence_id = mark
                self.add(Break.SENTENCE)
        gap, self._gap, self.at_start = self._gap, after, False
        return gap
