"""The `nsr_ner` component."""

from .aliases import set_alias_ids
from .component import SkipChainRecognizer
from .factory import entity_keys, find_recognizer, main_recognizers, recognizers, span_keys

__all__ = [
    "SkipChainRecognizer",
    "entity_keys",
    "find_recognizer",
    "main_recognizers",
    "recognizers",
    "set_alias_ids",
    "span_keys",
]
