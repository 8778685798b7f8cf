"""Reading and writing annotated files."""

from .atomic import atomic_write
from .docs import CharSpan, lost_spans, place_of
from .errors import CorpusError, CorpusWarning
from .options import ReadOptions
from .reading import read_conll, read_docs

__all__ = [
    "CharSpan",
    "CorpusError",
    "CorpusWarning",
    "ReadOptions",
    "atomic_write",
    "lost_spans",
    "place_of",
    "read_conll",
    "read_docs",
]
