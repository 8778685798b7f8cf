"""From one scored window to its entities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc

from ..ml.model import Tables
from .confidence import span_evidence
from .decoders import Decoder
from .seen_names import SeenNames
from .tags import UNKNOWN, read_spans
from .windows import Window


class Found(NamedTuple):
    spans: list[list[int]]  # start, end and label index, in the Doc's tokens
    evidence: np.ndarray  # [spans, 3]: two log-odds, and whether training has shown the name


def search_window(
    decoder: Decoder,
    seen: SeenNames,
    labels: Sequence[str],
    doc: Doc,
    window: Window,
    tables: Tables,
) -> Found:
    """Decode a window, and weigh each entity in it that is not a preset."""
    graph = window.graph(tables, masked=True, clamped=True)
    tags = decoder(doc, window, tables, graph)
    firsts, lasts, kinds = read_spans(tags[window.words], window.starts)
    new = window.known[window.words[firsts]] == UNKNOWN
    if not new.any():
        return Found([], np.zeros((0, 3)))
    firsts, lasts, tokens = firsts[new], lasts[new], window.words + window.start
    spans = np.column_stack([tokens[firsts], tokens[lasts] + 1, kinds[new]]).tolist()
    is_seen = [seen.has(doc[start:end], labels[kind]) for start, end, kind in spans]
    log_odds = span_evidence(window, graph, tags, firsts, lasts)
    return Found(spans, np.column_stack([log_odds, is_seen]))
