"""Reading and writing annotated files."""

from .docs import REJECTED_KEY, CharSpan, lost_spans, place_of
from .errors import CorpusError, CorpusWarning
from .in_memory import read_gold
from .options import ReadOptions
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
