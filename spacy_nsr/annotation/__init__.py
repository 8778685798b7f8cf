"""Running a pipeline over many texts: in one process, several, or on Ray."""

from .annotator import Annotator
from .job import Tally, annotate
from .restoring import restore
from .suggesting import suggest

__all__ = ["Annotator", "Tally", "annotate", "restore", "suggest"]
