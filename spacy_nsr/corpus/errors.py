"""What the readers raise and warn with."""

import re
import warnings

# What a terminal obeys or cannot show: controls, changes of direction, and undecoded bytes.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
SURROGATE = re.compile("[\ud800-\udfff]")  # half of a UTF-16 pair, or an undecoded byte


class CorpusError(ValueError):
    """Input that is broken or ambiguous. The message gives the place, the cause and the remedy."""


class RowError(ValueError):
    """A fault in one row or record. Whoever knows its place adds that."""


class CorpusWarning(UserWarning):
    """Input that was read, but perhaps not as its author meant."""


def refuse(error: CorpusError) -> None:
    """The default handler of a bad record: stop."""
    raise error from None


def notice(message: str) -> None:
    """Warn about the input."""
    warnings.warn(printable(message), CorpusWarning, stacklevel=2)


class Notices:
    """Counts what may happen many times in a corpus, to tell each thing once."""

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], tuple[str, int]] = {}

    def add(self, place: str, noun: str, fate: str) -> None:
        first_place, total = self._counts.get((noun, fate), (place, 0))
        self._counts[noun, fate] = first_place, total + 1

    def give(self) -> None:
        for (noun, fate), (place, total) in self._counts.items():
            notice(f"{place}: {count(total, noun)} {fate}")


def printable(text: str) -> str:
    """One line that is safe to print: control characters are spelt out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def quote(text: object, limit: int = 60) -> str:
    """Show a piece of the input in a message: shortened, with control characters escaped."""
    shown = repr(text)
    return shown if len(shown) <= limit else f"{shown[:limit]}..."


def count(number: int, noun: str) -> str:
    """`1 entity`, `1,200 entities`."""
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}{'e' * noun.endswith('ch')}s"
    return f"{number:,} {noun if number == 1 else plural}"
