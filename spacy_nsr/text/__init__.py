"""Docs as a model reads them: their tokens, words and sentences."""

from .tokens import Tokens, sentence_starts

__all__ = ["Tokens", "sentence_starts"]
