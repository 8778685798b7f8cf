"""Reading and writing annotated files."""

from .atomic import atomic_write
from .docs import place_of
from .errors import CorpusError, CorpusWarning
from .options import ReadOptions
from .reading import read_conll, read_docs

__all__ = [
    "CorpusError",
    "CorpusWarning",
    "ReadOptions",
    "atomic_write",
    "place_of",
    "read_conll",
    "read_docs",
]
