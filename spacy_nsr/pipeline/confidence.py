"""The probability that exactly this span has exactly this label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, logit
from spacy.tokens import Doc, Span

# A view is one way to compute a span's probability: the temperature that divides the scores, and
# whether a token's skip edges are scaled to weigh as much as one edge. In the first view most
# entities are near certain, right or wrong. The second is more cautious, since the repeats of a
# name are not independent witnesses.
VIEWS = [(1.0, False), (4.0, True)]
_LEAST_DOUBT = 1e-5

_VALUE, _LABEL = "nsr_confidence", "nsr_label"


class UncalibratedWarning(UserWarning):
    """The confidences rank entities, but are not probabilities."""


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(np.minimum(np.maximum(probabilities, _LEAST_DOUBT, dtype=float), 1 - _LEAST_DOUBT))


def to_probability(evidence: np.ndarray, calibration: Sequence[float] | None) -> np.ndarray:
    """`calibration` is a logistic model's weights, then its bias. None gives the raw marginal."""
    if calibration is None:
        return expit(evidence[:, 0])
    return expit((evidence * calibration[:-1]).sum(axis=1) + calibration[-1])


def _key(name: str, start_char: int, end_char: int) -> Any:
    # The key of a span extension, which Doc.from_docs, Span.as_doc and to_json all understand.
    return "._.", name, start_char, end_char


def store_confidence(
    user_data: dict, start_char: int, end_char: int, label: str, confidence: float
) -> None:
    user_data[_key(_VALUE, start_char, end_char)] = confidence
    user_data[_key(_LABEL, start_char, end_char)] = label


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
