"""PubTator: `ID|t|title`, `ID|a|abstract`, and then a row for each entity or relation."""

import re
from collections.abc import Iterator

from ..entry import Entry, Mark
from ..errors import RowError, quote
from ..input import Input

_PASSAGE = re.compile(r"([^\s|]+)\|([ta])\|(.*)", re.DOTALL)
_OFFSET = re.compile("[0-9]{1,15}")

Article = list[tuple[str, str]]  # its lines, with their places


def is_mine(file: Input) -> bool:
    match = _PASSAGE.match(file.source.start.lstrip())
    return match is not None and match[2] == "t" and not file.options.separator


def read(file: Input) -> Iterator[Entry]:
    yield from file.each(_articles(file), _entry)
    file.reading = f"{file.source.encoding}, PubTator"


def _articles(file: Input) -> Iterator[tuple[str, Article]]:
    article: Article = []
    for number, line in file.source.lines(last_pass=True):
        if article and (match := _PASSAGE.match(line)) and match[2] == "t":
            yield article[0][0], article
            article = []
        if line.strip():
            article.append((f"{file.source.name}:{number}", line.strip("\r\n\ufeff")))
    if article:
        yield article[0][0], article


def _entry(place: str, article: Article) -> Entry:
    title = _PASSAGE.match(article[0][1])
    if not title or title[2] != "t":
        raise RowError("an article must start with a line ID|t|title. Add it.")
    abstract = _PASSAGE.match(article[1][1]) if len(article) > 1 else None
    if abstract and abstract[1] != title[1]:
        raise RowError(f"the title is of {title[1]} and the abstract of {abstract[1]}. Pair them.")
    passages = [title[3], abstract[3]] if abstract else [title[3]]
    rows = (_mark(*row, title[1]) for row in article[len(passages) :])
    marks = [mark for mark in rows if mark]
    # Spaces at the end of the title count in some files, and are an editor's in others.
    texts = " ".join(passages), " ".join(map(str.rstrip, passages))
    text = max(texts[::-1], key=lambda text: sum(text[m.start : m.end] == m.surface for m in marks))
    # Some corpora blank out the quotes in an entity's text.
    marks = [
        mark._replace(surface=None)
        if text[mark.start : mark.end].replace('"', " ") == mark.surface
        else mark
        for mark in marks
    ]
    return Entry(place, text, marks, fields={"id": title[1]})


def _mark(place: str, line: str, article: str) -> Mark | None:
    cells = line.split("\t")
    if cells[0] == article and len(cells) > 3:
        if cells[1][:1].isalpha():
            return None  # a relation
        if len(cells) > 4 and all(map(_OFFSET.fullmatch, cells[1:3])) and cells[4].strip():
            return Mark(int(cells[1]), int(cells[2]), cells[4].strip(), cells[3], place)
    raise RowError(
        f"line {place.rpartition(':')[2]}, {quote(line)}, is no row of this article. A row has "
        f"the id {article}, a start, an end, a text and a type, with tabs between them."
    )
