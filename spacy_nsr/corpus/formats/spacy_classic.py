"""spaCy's classic training data as JSON: pairs of a text and `{"entities": [...]}`."""

from collections.abc import Iterator
from functools import partial

from ..entry import Entry
from ..errors import RowError, quote
from ..input import Input
from ._json import note_unannotated, read_marks


def is_mine(file: Input) -> bool:
    return file.holds_values and not file.objects and any(map(_is_pair, file.values.sample))


def read(file: Input) -> Iterator[Entry]:
    yield from file.each_value(partial(read_pair, file))
    file.reading = f"{file.values.describe()}, pairs of a text and its entities"


def read_pair(file: Input, place: str, pair: object) -> Entry | None:
    if pair is None:
        file.notices.add(place, "skipped text", "left out.")
        return None
    if not isinstance(pair, list) or not _is_pair(pair):
        raise RowError(
            f'{quote(pair)} is not a pair such as ["Ana rows", {{"entities": [[0, 3, "PER"]]}}]. '
            "Correct it."
        )
    text, key = pair[0], file.options.spans_key or "entities"
    if not file.gold:
        return Entry(place, text)
    if pair[1].get(key) is None:
        note_unannotated(file, place)
        return Entry(place, text)
    return Entry(place, text, read_marks(pair[1][key], key))


def _is_pair(value: object) -> bool:
    return isinstance(value, list) and list(map(type, value)) == [str, dict]
