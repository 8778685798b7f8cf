"""Training the component inside a pipeline, and calibrating it."""

from .fitting import fit

__all__ = ["fit"]
