"""Making sure that an encoder of spaCy's gives each token a state, where spaCy lets zeros pass."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from spacy.tokens import Doc, Span
from spacy.util import registry
from thinc.api import Model, to_numpy
from thinc.types import Floats2d

from ..settings import check_int

TRANSFORMER_DATA = ("._.", "trf_data", None, None)  # where spaCy keeps doc._.trf_data


def is_listening(model: Model) -> bool:
    return any(hasattr(node, "upstream_name") for node in model.walk())


def check_states(
    encoder: Model, docs: Sequence[Doc], states: Sequence[Floats2d], width: int, is_train: bool
) -> None:
    """A listener with no upstream gives zeros, and one with the wrong upstream any width."""
    has_pieces = any(node.name.startswith("transformer") for node in encoder.walk())
    for doc, rows in zip(docs, states, strict=True):
        if not len(doc):
            continue
        if rows.shape != (len(doc), width):
            raise ValueError(
                f"nsr_ner needs {len(doc)} x {width} token states from its encoder, but got "
                f"{' x '.join(map(str, rows.shape))}. If it listens to an upstream component, "
                "that must be the one that it was trained with."
            )
        if has_pieces and rows.any():
            _check_none_is_cut_off(doc, rows)
        # Zeros alone prove nothing: a text with no word pieces has them too.
        if is_train or rows[0].any() or rows.any() or not doc.text.strip():
            continue
        is_annotated = doc.tensor.size and not doc.tensor.any()
        if is_listening(encoder) and not (is_annotated or doc.user_data.get(TRANSFORMER_DATA)):
            raise ValueError(
                "nsr_ner listens to an upstream tok2vec or transformer that is missing, "
                "disabled or placed after it. Put that component before it, or source "
                'nsr_ner with replace_listeners = ["model.tok2vec"].'
            )


def _check_none_is_cut_off(doc: Doc, rows: Floats2d) -> None:
    """Whitespace and control characters have no word pieces, but letters and digits do."""
    for i in np.flatnonzero(~to_numpy(rows.any(axis=1))).tolist():
        if any(map(str.isalnum, doc[i].text)):
            raise ValueError(
                f"The transformer gave token {i:,} of a Doc no state, since its window has more "
                "word pieces than the model reads. In the transformer's get_spans, use "
                '@misc = "spacy_nsr.Windows.v1", with max_pieces below the model\'s limit.'
            )


@registry.misc("spacy_nsr.Windows.v1")
def make_windows(
    window: int = 128, stride: int = 96, max_pieces: int = 500
) -> Callable[[Iterable[Doc]], list[list[Span]]]:
    """A transformer's `get_spans`: overlapping windows that never have too many word pieces."""
    for name, value in {"window": window, "stride": stride, "max_pieces": max_pieces}.items():
        check_int(name, value)
    return partial(_get_spans, window=window, share=min(stride / window, 1), max_pieces=max_pieces)


def _get_spans(docs: Iterable[Doc], window: int, share: float, max_pieces: int) -> list[list[Span]]:
    def windows(doc: Doc) -> Iterator[Span]:
        totals = np.cumsum([0, *(_most_pieces(token.text_with_ws) for token in doc)])
        start = end = 0
        while end < len(doc):
            fitting = int(totals.searchsorted(totals[start] + max_pieces, side="right")) - 1
            # A token that is too long by itself gets the state of its first pieces.
            end = max(min(start + window, fitting), start + 1)
            yield doc[start:end]
            start += max(int(share * (end - start)), 1)

    return [list(windows(doc)) for doc in docs]


def _most_pieces(text: str) -> int:
    """A span getter is not given the tokenizer, but none makes more than a piece of a byte."""
    return max(len(form.encode()) for form in (text, unicodedata.normalize("NFKC", text)))
