"""The probability that exactly this span has exactly this label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit
from spacy.tokens import Doc, Span

from ..crf import FactorGraph, marginals_at
from ..segments import Indices
from .windows import DocGraph, Window

# Of the second, more cautious marginal: the first is near 1 for most entities, right or wrong.
WARM_TEMPERATURE = 4.0
_LEAST_DOUBT = 1e-5

_VALUE, _LABEL = "nsr_confidence", "nsr_label"


class UncalibratedWarning(UserWarning):
    """The confidences rank entities, but are not probabilities."""


def span_evidence(
    window: Window, graph: DocGraph, tags: Indices, firsts: Indices, lasts: Indices
) -> np.ndarray:
    """[spans, 2]: the log-odds of each span's two marginals. Spans index `window.words`."""
    if len(graph.skip_edges):
        views = (graph, 1.0), (_with_shared_links(graph), WARM_TEMPERATURE)
        results = [marginals_at(view, tags, [temperature]) for view, temperature in views]
        log_nodes, log_edges = map(np.concatenate, zip(*results, strict=True))
    else:
        log_nodes, log_edges = marginals_at(graph, tags, [1.0, WARM_TEMPERATURE])
    # Along a chain, p(y_a .. y_b) = p(y_a) * product over k of p(y_k, y_k+1) / p(y_k).
    steps = np.zeros((2, len(window.words)))
    steps[:, ~window.starts] = (
        log_edges[:, : graph.n_transitions] - log_nodes[:, window.transitions[:, 0]]
    )
    totals = steps.cumsum(axis=1)
    log_p = log_nodes[:, window.words[firsts]] + totals[:, lasts] - totals[:, firsts]
    p = np.exp(log_p.T).clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
    return np.log(p / (1 - p))


def _with_shared_links(graph: DocGraph) -> FactorGraph:
    """Weigh a token's skip edges as one in all. Its repeats are not independent witnesses."""
    degrees = np.bincount(graph.skip_edges.ravel())[graph.skip_edges]
    weights = np.ones(len(graph.edges), dtype=np.float32)
    weights[graph.n_transitions :] = degrees.prod(axis=1) ** -0.5
    return FactorGraph(graph.unary, graph.edges, graph.pairwise * weights[:, None, None])


def to_probability(evidence: np.ndarray, calibration: Sequence[float] | None) -> np.ndarray:
    """`calibration` is a logistic model's weights, then its bias. None gives the raw marginal."""
    if calibration is None:
        return expit(evidence[:, 0])
    return expit((evidence * calibration[:-1]).sum(axis=1) + calibration[-1])


def _key(name: str, start_char: int, end_char: int) -> Any:
    # The key of a span extension, which Doc.from_docs, Span.as_doc and to_json all understand.
    return "._.", name, start_char, end_char


def store_confidence(doc: Doc, start: int, end: int, label: str, confidence: float) -> None:
    last = doc[end - 1]
    chars = doc[start].idx, last.idx + len(last)
    doc.user_data[_key(_VALUE, *chars)] = confidence
    doc.user_data[_key(_LABEL, *chars)] = label


def clear_confidences(doc: Doc) -> None:
    for key in list(doc.user_data):
        if isinstance(key, tuple) and key[:2] in (("._.", _VALUE), ("._.", _LABEL)):
            del doc.user_data[key]


def get_confidence(span: Span) -> float | None:
    """None for a span that we did not predict, or that has since been given another label."""
    data, chars = span.doc.user_data, (span.start_char, span.end_char)
    if data.get(_key(_LABEL, *chars), span.label_) != span.label_:
        return None
    return data.get(_key(_VALUE, *chars))


def set_confidence(span: Span, confidence: float | None) -> None:
    """Doc.from_json restores an extension through its setter."""
    span.doc.user_data[_key(_VALUE, span.start_char, span.end_char)] = confidence


Span.set_extension(_VALUE, getter=get_confidence, setter=set_confidence, force=True)
