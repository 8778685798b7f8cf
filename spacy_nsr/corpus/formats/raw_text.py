"""Plain text: a document a file or, on request, a document a line."""

from collections.abc import Iterator

from ..entry import Entry
from ..input import Input


def is_mine(file: Input) -> bool:
    return True


def read(file: Input) -> Iterator[Entry]:
    source, by_line = file.source, file.options.input_format == "lines"
    if by_line:
        lines = source.lines(last_pass=True, checked=False)
        items = ((f"{source.name}:{number}", line.rstrip("\r\n")) for number, line in lines)
        yield from file.each(items, lambda place, line: Entry(place, source.check(line)))
    else:
        yield Entry(source.name, source.text())
    file.reading = f"{source.encoding}, raw text, one document a {'line' if by_line else 'file'}"
