"""OntoNotes in the columns of CoNLL-2012: tokens in the 4th, and bracketed entities in the 11th."""

import re
from collections.abc import Iterator

from ..docs import TokenSpan
from ..entry import Entry, Tokens
from ..errors import CorpusError, quote
from ..input import Input

_TOKEN, _ENTITIES = 3, 10
_BLANKS = re.compile("[ \t]+")
_BRACKETS = re.compile(r"(?=[(*])((?:\([^()*]+)*)\*?(\)*)")

Sentence = list[tuple[int, list[str]]]  # its rows, with their lines


def is_mine(file: Input) -> bool:
    cells = _BLANKS.split(file.first_row.strip())
    fits = (
        len(cells) > _ENTITIES and cells[2] in ("0", "1") and _BRACKETS.fullmatch(cells[_ENTITIES])
    )
    return bool(fits) and file.options.tag_column is None


def read(file: Input) -> Iterator[Entry]:
    options = file.options
    size = 1 if options.split_at_blank_lines else options.split_every
    for sentences in _documents(file):
        for start in range(0, len(sentences), size or len(sentences)):
            yield _entry(file.source.name, sentences[start : start + (size or len(sentences))])
    file.reading = f"{file.source.encoding}, CoNLL-2012, tokens in column 4, entities in column 11"


def _documents(file: Input) -> Iterator[list[Sentence]]:
    sentences: list[Sentence] = []
    is_new = True
    for number, line in file.source.lines(last_pass=True):
        line = line.strip(" \t\r\n\ufeff")
        if line.startswith("#begin document") and sentences:
            yield sentences
            sentences = []
        if not line or line.startswith("#"):
            is_new = True
            continue
        if is_new:
            sentences.append([])
        sentences[-1].append((number, _BLANKS.split(line)[: _ENTITIES + 1]))
        is_new = False
    if sentences:
        yield sentences


def _entry(name: str, sentences: list[Sentence]) -> Entry:
    words, starts, lines, spans = [], [], list[int](), []
    for rows in sentences:
        starts.append(len(lines))
        opened: list[tuple[int, str]] = []
        for number, cells in rows:
            brackets = _BRACKETS.fullmatch(cells[_ENTITIES]) if len(cells) > _ENTITIES else None
            if not brackets:
                raise CorpusError(
                    f"{name}:{number}: column 11 of {quote(' '.join(cells))} is not *, (TYPE*, *) "
                    "or (TYPE). Correct the row."
                )
            opened += [(len(lines), label) for label in brackets[1].split("(")[1:]]
            words.append(cells[_TOKEN])
            lines.append(number)
            for _ in brackets[2]:
                if not opened:
                    raise CorpusError(f"{name}:{number}: this closes no entity. Add its (TYPE*.")
                start, label = opened.pop()
                spans.append(TokenSpan(start, len(lines), label))
        if opened:
            raise CorpusError(
                f"{name}:{lines[opened[0][0]]}: this entity is not closed in its sentence. Add *)."
            )
    tokens = Tokens.of_words(words, starts)
    return Entry(name, tokens.text, tokens.marks(spans), tokens, lines=lines)
