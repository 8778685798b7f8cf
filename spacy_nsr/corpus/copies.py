"""A labelled Doc rewritten in another case or layout, with its entities."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.tokens import Doc

from ..arrays import IOB_BEGIN, IOB_INSIDE, IOB_OUTSIDE

_SWAPPED = 0.5  # the share of the names
_PLAIN_ITEMS = 0.15  # the share of a list's items that are no entity
_HEADLINE_LENGTHS, _STORY_LENGTH = (4, 12), 100  # tokens
_KEPT_SMALL_WORDS = 0.4  # the share of stop words and punctuation that a headline keeps
_MOST_ROWS, _TABLE_COLUMNS = 12, (2, 6)
_NAME_COLUMNS, _SPACED_CELLS, _UPPER_CELLS = 0.35, 0.6, 0.12  # shares
_CELL_MARKS = ("\t", "-", "|", ",", ":", "(")


class _Token(NamedTuple):
    text: str
    space: bool
    code: int  # Token.ent_iob
    label: int
    starts_sentence: bool | None


_Cell = list[_Token]


def _mark(text: str, space: bool = False) -> _Token:
    return _Token(text, space, IOB_OUTSIDE, 0, None)


def _tokens(doc: Doc) -> list[_Token]:
    return [
        _Token(t.text, bool(t.whitespace_), t.ent_iob, t.ent_type, t.is_sent_start) for t in doc
    ]


def _doc(like: Doc, tokens: list[_Token]) -> Doc:
    texts, spaces, codes, labels, starts = map(list, zip(*tokens, strict=True))
    doc = Doc(like.vocab, words=texts, spaces=spaces, sent_starts=starts)
    values: Any = np.array([codes, labels], dtype=np.uint64).T
    return doc.from_array([ENT_IOB, ENT_TYPE], values)


def recased(doc: Doc, recase: Callable[[str], str]) -> Doc:
    return _doc(doc, [token._replace(text=recase(token.text)) for token in _tokens(doc)])


def with_swapped_names(docs: Sequence[Doc]) -> Iterator[Doc]:
    """A copy of each Doc with entities, in which half of the names are others of their label."""
    sources, names = list(map(_tokens, docs)), defaultdict(list)
    for doc, source in zip(docs, sources, strict=True):
        for ent in doc.ents:
            names[ent.label].append(source[ent.start : ent.end])
    for doc, source in zip(docs, sources, strict=True):
        others: dict[str, _Cell] = {}  # alike in all mentions, or the skip edges would be lost
        for ent in reversed(doc.ents):
            own = source[ent.start : ent.end]
            choice = random.choice(names[ent.label]) if random.random() < _SWAPPED else own
            name = others.setdefault(f"{ent.label} {ent.text}", choice)
            starts = own[0].starts_sentence
            name = [
                token._replace(starts_sentence=None if starts is None else False) for token in name
            ]
            name[0] = name[0]._replace(starts_sentence=starts)
            name[-1] = name[-1]._replace(space=own[-1].space)
            source[ent.start : ent.end] = name
        if doc.ents:
            yield _doc(doc, source)


def wrapped(doc: Doc, width: int, line_break: str = "\n") -> Doc:
    """The text in lines of about `width` characters, as in an e-mail or a PDF file."""
    tokens: list[_Token] = []
    column = 0
    for token in _tokens(doc):
        if column + len(token.text) > width and column and tokens[-1].space:
            code, label = (
                (IOB_INSIDE, token.label) if token.code == IOB_INSIDE else (IOB_OUTSIDE, 0)
            )
            starts = None if token.starts_sentence is None else False
            tokens[-1] = tokens[-1]._replace(space=False)
            tokens.append(_Token(line_break, False, code, label, starts))
            column = 0
        tokens.append(token)
        column = 0 if "\n" in token.text else column + len(token.text) + token.space
    return _doc(doc, tokens)


def listed(doc: Doc, separator: str, length: int) -> Doc:
    """Some of the Doc's entities, and a few plain words, as a list or a row of a table."""
    source = _tokens(doc)
    names = [source[ent.start : ent.end] for ent in {ent.text: ent for ent in doc.ents}.values()]
    items = random.sample(names, min(length, len(names)))
    plain = [[token] for token in source if token.code == IOB_OUTSIDE and token.text.strip()]
    items += random.sample(plain, min(round(_PLAIN_ITEMS * len(items)), len(plain)))
    random.shuffle(items)
    gap = _mark(separator)
    tokens = [t for *words, last in items for t in (*words, last._replace(space=False), gap)]
    return _doc(doc, [token._replace(starts_sentence=None) for token in tokens[:-1]])


def _append(tokens: list[_Token], mark: _Token) -> None:
    """Add a mark with no space before it."""
    tokens[-1:] = tokens[-1]._replace(space=False), mark


def _without_cut_entity(tokens: list[_Token], length: int) -> list[_Token]:
    while length < len(tokens) and tokens[length].code == IOB_INSIDE:
        length += 1
    return tokens[:length]


def headlined(doc: Doc, recase: Callable[[str], str], line_break: str) -> Doc:
    """The words from one entity on, clipped to a headline, above the text that follows them."""
    source, start = _tokens(doc), random.choice(doc.ents).start
    line = _without_cut_entity(source[start:], random.randint(*_HEADLINE_LENGTHS))
    story = _without_cut_entity(source[start + len(line) :], _STORY_LENGTH)
    tokens = []
    for token, word in zip(line, doc[start:], strict=False):
        is_small = token.code == IOB_OUTSIDE and (word.is_stop or word.is_punct)
        is_gap = word.is_space and token.code != IOB_BEGIN
        if not is_gap and (not is_small or random.random() < _KEPT_SMALL_WORDS):
            tokens.append(token._replace(text=recase(token.text), space=True))
    _append(tokens, _mark(line_break))
    return _doc(doc, [token._replace(starts_sentence=None) for token in tokens + story])


def _figures(n_rows: int, label: int) -> list[_Cell]:
    """Random numbers of one size and form."""
    most, places = random.choice((5, 10, 10, 100, 1000, 10**6)), random.choice((0, 0, 0, 1, 2, 3))
    texts = (f"{random.uniform(0, most):,.{places}f}" for _ in range(n_rows))
    return [
        [_Token(text, True, IOB_BEGIN if label else IOB_OUTSIDE, label, None)] for text in texts
    ]


def _names(n_rows: int, names: list[_Cell]) -> list[_Cell]:
    """The names in any order and some in capitals. They repeat only if there are too few."""
    cells = []
    for name in islice(cycle(random.sample(names, len(names))), n_rows):
        recase = str.upper if random.random() < _UPPER_CELLS else str
        *words, last = (token._replace(text=recase(token.text)) for token in name)
        cells.append([*words, last._replace(space=True)])
    return cells


def _add_cell(tokens: list[_Token], mark: str, cell: _Cell) -> None:
    if mark in ("\t", ",", ":"):
        _append(tokens, _mark(mark, space=mark != "\t"))
    elif mark:
        tokens.append(_mark(mark, space=mark != "("))
    tokens += cell
    if mark == "(":
        _append(tokens, _mark(")", space=True))


def tabulated(doc: Doc, line_break: str, figure_label: str) -> Doc:
    """A table of the Doc's entities and of figures, as text. Each column has one type."""
    source, by_type = _tokens(doc), defaultdict(list)
    for ent in {ent.text: ent for ent in doc.ents}.values():
        by_type[ent.label].append(source[ent.start : ent.end])
    groups = list(by_type.values())
    n_columns = random.randint(*_TABLE_COLUMNS)
    choices = random.choices(groups, [len(group) ** 2 for group in groups], k=n_columns)
    has_names = [random.random() < _NAME_COLUMNS for _ in choices]
    has_names[random.randrange(2)] = True
    n_rows = min(len(choices[has_names.index(True)]), _MOST_ROWS)
    marks, columns, label = [], [], doc.vocab.strings.add(figure_label)
    for i, (is_name, names) in enumerate(zip(has_names, choices, strict=True)):
        # A space alone would not show where one name ends and the next begins.
        is_spaced = not (is_name and has_names[i - 1]) and random.random() < _SPACED_CELLS
        marks.append("" if is_spaced or not i else random.choice(_CELL_MARKS))
        columns.append(_names(n_rows, names) if is_name else _figures(n_rows, label))
    tokens: list[_Token] = []
    for row in zip(*columns, strict=True):
        for mark, cell in zip(marks, row, strict=True):
            _add_cell(tokens, mark, cell)
        _append(tokens, _mark(line_break))
    return _doc(doc, [token._replace(starts_sentence=None) for token in tokens[:-1]])
