"""What to hide in a text, and what to put in its place."""

from .finder import Finder
from .redactor import Redactor

__all__ = ["Finder", "Redactor"]
