"""What to hide in a text, and what to put in its place."""

from .placeholders import with_placeholders
from .redactor import Redactor

__all__ = ["Redactor", "with_placeholders"]
