"""The `nsr_ner` component."""

from .component import SkipChainRecognizer
from .factory import find_recognizer, recognizers

__all__ = ["SkipChainRecognizer", "find_recognizer", "recognizers"]
