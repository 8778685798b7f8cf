"""Reading and writing annotated files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .docs import REJECTED_KEY, CharSpan, lost_spans, place_of
from .errors import CorpusError, CorpusWarning
from .options import ReadOptions

if TYPE_CHECKING:
    from .in_memory import read_gold
    from .reading import read_conll, read_docs

__all__ = [
    "REJECTED_KEY",
    "CharSpan",
    "CorpusError",
    "CorpusWarning",
    "ReadOptions",
    "lost_spans",
    "place_of",
    "read_conll",
    "read_docs",
    "read_gold",
]
_READERS = {"read_conll": ".reading", "read_docs": ".reading", "read_gold": ".in_memory"}


def __getattr__(name: str) -> Any:
    """Every program that uses spaCy imports this package, and few of them read a corpus."""
    if name not in _READERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_READERS[name], __name__), name)
