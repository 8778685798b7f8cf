"""Reading and writing annotated files."""

from .docs import CharSpan, lost_spans, place_of
from .errors import CorpusError, CorpusWarning
from .options import ReadOptions
from .reading import read_conll, read_docs

__all__ = [
    "CharSpan",
    "CorpusError",
    "CorpusWarning",
    "ReadOptions",
    "lost_spans",
    "place_of",
    "read_conll",
    "read_docs",
]
