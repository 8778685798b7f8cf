"""What the readers raise and warn with."""

import warnings


class CorpusError(ValueError):
    """Input that is broken or ambiguous. The message gives the place, the cause and the remedy."""


class CorpusWarning(UserWarning):
    """Input that was read, but perhaps not as its author meant."""


def refuse(error: CorpusError) -> None:
    """The default handler of a bad record: stop."""
    raise error from None


def notice(message: str) -> None:
    """Warn about the input."""
    warnings.warn(message, CorpusWarning, stacklevel=2)


def quote(text: object, limit: int = 60) -> str:
    """Show a piece of the input in a message: shortened, with control characters escaped."""
    shown = repr(text)
    return shown if len(shown) <= limit else f"{shown[:limit]}..."


def count(number: int, noun: str) -> str:
    """`1 entity`, `1,200 entities`."""
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"
