"""The records of a JSON file: streamed if each has its line, and otherwise read whole."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

from ..errors import CorpusError, RowError
from ..source import Source

MAX_DEPTH = 200
SAMPLE = 20  # records
_START = re.compile(
    r'\s*(\[\s*)?(\{\s*("[^"\n]*"\s*:|\}\s*\n)|\[\s*"([^"\\\n]|\\.)*("\s*,\s*\{|\\?\Z))'
)
# An array, unless it is one pair of a text and its entities; or an object left open by its line.
_SPANS_LINES = re.compile(r'\s*(\[(?![ \t]*")|\{([^\r\n]*[\[{,])?[ \t]*[\r\n]+(?![{\r\n]))')
_FILLED = re.compile(r"[^\s\ufeff\x1a]")
_TOO_DEEP = f"it is nested too deeply (over {MAX_DEPTH} levels), or a number is too long"


def is_json(source: Source) -> bool:
    return _START.match(source.start) is not None


class JsonValues:
    class_names: Mapping[str, list[str]] = {}

    def __init__(self, source: Source) -> None:
        self._source = source
        self._is_whole = _SPANS_LINES.match(source.start) is not None

    def describe(self) -> str:
        return f"{self._source.encoding}, {'JSON' if self._is_whole else 'JSON Lines'}"

    @cached_property
    def sample(self) -> list[Any]:
        if self._is_whole:
            return self._whole
        return [value for _, value in islice(self.read(lambda _: None, last_pass=False), SAMPLE)]

    def read(
        self, on_error: Callable[[CorpusError], None], last_pass: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """Each record with its place."""
        name = self._source.name
        if self._is_whole:
            yield from ((f"{name}, record {i}", value) for i, value in enumerate(self._whole, 1))
            return
        for number, line in self._source.lines(last_pass=last_pass, checked=False):
            if line := line.lstrip("\ufeff").rstrip("\x1a").strip():
                try:
                    value = _parse_line(self._source.check(line))
                except RowError as error:
                    on_error(CorpusError(f"{name}:{number}: {error}"))
                else:
                    yield f"{name}:{number}", value

    @cached_property
    def _whole(self) -> list[Any]:
        """The items of the file's arrays, and its other values, as `jq` writes them in a row."""
        text, decoder, values, position = self._source.text(), json.JSONDecoder(), list[Any](), 0
        try:
            while start := _FILLED.search(text, position):
                value, position = decoder.raw_decode(text, start.start())
                values += _shallow(value) if isinstance(value, list) else [_shallow(value)]
        except (ValueError, RecursionError) as error:
            raise CorpusError(
                f"{self._source.name}:{getattr(error, 'lineno', 1)}: the file is not valid JSON "
                f"({_cause(error)}). Correct it, or export it again."
            ) from None
        return values


def _parse_line(line: str) -> Any:
    try:
        value = json.loads(line)
        return _shallow(value) if line.count("[") + line.count("{") > MAX_DEPTH else value
    except (ValueError, RecursionError) as error:
        raise RowError(
            f"the line is not valid JSON ({_cause(error)}). "
            "JSON Lines has one whole object on each line."
        ) from None


def _shallow(value: Any) -> Any:
    """The value, unless it is too deep to be copied, sent and written safely."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        children = (parent.values() if isinstance(parent, dict) else parent for parent in level)
        level = [child for some in children for child in some if type(child) in (dict, list)]
        if not level:
            return value
    raise RecursionError


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return _TOO_DEEP
