"""The `nsr_ner` component."""

from .component import SkipChainRecognizer

__all__ = ["SkipChainRecognizer"]
