"""Checks on an encoder that listens to an upstream component, where spaCy lets mistakes pass."""

from collections.abc import Sequence

from spacy.tokens import Doc
from thinc.api import Model
from thinc.types import Floats2d

_TRANSFORMER_DATA = ("._.", "trf_data", None, None)  # where spaCy keeps doc._.trf_data


def is_listening(model: Model) -> bool:
    return any(hasattr(node, "upstream_name") for node in model.walk())


def check_states(
    encoder: Model, docs: Sequence[Doc], states: Sequence[Floats2d], width: int, is_train: bool
) -> None:
    """A listener with no upstream gives zeros, and one with the wrong upstream any width."""
    for doc, rows in zip(docs, states, strict=True):
        if not len(doc):
            continue
        if rows.shape != (len(doc), width):
            raise ValueError(
                f"nsr_ner needs {len(doc)} x {width} token states from its encoder, but got "
                f"{' x '.join(map(str, rows.shape))}. If it listens to an upstream component, "
                "that must be the one that it was trained with."
            )
        # Zeros alone prove nothing: a text with no word pieces has them too.
        if is_train or rows[0].any() or rows.any() or not doc.text.strip():
            continue
        is_annotated = doc.tensor.size and not doc.tensor.any()
        if is_listening(encoder) and not (is_annotated or doc.user_data.get(_TRANSFORMER_DATA)):
            raise ValueError(
                "nsr_ner listens to an upstream tok2vec or transformer that is missing, "
                "disabled or placed after it. Put that component before it, or source "
                'nsr_ner with replace_listeners = ["model.tok2vec"].'
            )
