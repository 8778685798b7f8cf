"""From one scored window to its entities."""

from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc

from ..ml.model import Tables
from .confidence import TEMPERATURES, span_evidence
from .decoders import Decoder
from .tags import UNKNOWN, read_spans
from .windows import Window


class Found(NamedTuple):
    spans: list[list[int]]  # start, end and label index, in the Doc's tokens
    evidence: np.ndarray  # [spans, temperatures]


def search_window(decoder: Decoder, doc: Doc, window: Window, tables: Tables) -> Found:
    """Decode a window, and weigh each entity in it that is not a preset."""
    graph = window.graph(tables, masked=True, clamped=True)
    tags = decoder(doc, window, tables, graph)
    firsts, lasts, labels = read_spans(tags[window.words], window.starts)
    new = window.known[window.words[firsts]] == UNKNOWN
    if not new.any():
        return Found([], np.zeros((0, len(TEMPERATURES))))
    firsts, lasts, tokens = firsts[new], lasts[new], window.words + window.start
    spans = np.column_stack([tokens[firsts], tokens[lasts] + 1, labels[new]])
    return Found(spans.tolist(), span_evidence(window, graph, tags, firsts, lasts))
