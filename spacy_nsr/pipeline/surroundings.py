"""Checks on the pipeline around the component, for mistakes that spaCy lets pass in silence."""

import inspect
import os
import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Model, to_numpy
from thinc.types import Floats2d

from ..ml.encoder import ENCODER_NAME

_FINGERPRINT_ROWS = 16


def is_listening(model: Model) -> bool:
    return any(hasattr(node, "upstream_name") for node in model.walk())


def uses_vectors(model: Model, nlp: Language | None) -> bool:
    """Whether the model, or an encoder that it listens to, reads the static vectors."""
    nodes = list(model.walk())
    pipe: Any
    for _, pipe in nlp.components if nlp else []:
        if any(listener in nodes for listener in getattr(pipe, "listeners", [])):
            nodes += pipe.model.walk()
    return any(
        node.attrs["include_static_vectors"]
        if node.name == ENCODER_NAME
        else node.name == "static_vectors"
        for node in nodes
    )


def vectors_fingerprint(vocab: Vocab) -> str | None:
    """The table's shape and a hash of some rows: cheap enough to check for every batch."""
    vectors = vocab.vectors
    if not vectors.size:
        return None
    rows, width = vectors.shape
    sample = vectors.data[:: max(1, rows // _FINGERPRINT_ROWS)]
    data = np.ascontiguousarray(to_numpy(sample), dtype="<f4")
    return f"{rows} x {width}, hash {zlib.crc32(data.data):08x}"


def check_vectors(name: str, expected: str | None, vocab: Vocab) -> None:
    if expected is not None and (found := vectors_fingerprint(vocab)) != expected:
        raise ValueError(
            f"'{name}' was trained with static vectors ({expected}), but this pipeline has "
            f"{f'different ones ({found})' if found else 'none'}. Sourcing a component does not "
            "bring its vectors: name the same ones under [initialize] vectors, or train it anew."
        )


def check_states(name: str, model: Model, docs: Sequence[Doc], states: Sequence[Floats2d]) -> None:
    """A listener with no upstream gives zeros, and one with the wrong upstream any width."""
    width = model.layers[1].shims[0].cfg["state_width"]
    for doc, rows in zip(docs, states, strict=True):
        if len(doc) and rows.shape != (len(doc), width):
            raise ValueError(
                f"'{name}' needs {len(doc)} x {width} token states from its encoder, but got "
                f"{' x '.join(map(str, rows.shape))}. If it listens to an upstream component, "
                "that must be the one that it was trained with."
            )
        is_blank = len(doc) and not rows[0].any() and not rows.any()
        if is_blank and doc.text.strip() and is_listening(model):
            raise ValueError(
                f"'{name}' listens to an upstream tok2vec or transformer that is missing, "
                "disabled or placed after it. Put that component before it, or source "
                f"'{name}' with replace_listeners = [\"model.tok2vec\"]."
            )


def stock_ner_before(component: Any) -> str | None:
    """The name of an enabled `ner` ahead of the component, in the pipeline that is calling it.

    spaCy tells a sourced component nothing of its new pipeline, so look for that on the stack.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__") != Language.__module__:
            continue
        nlp = frame.f_locals.get("self")
        if isinstance(nlp, Language):
            found = None
            for name, pipe in nlp.pipeline:
                if pipe is component:
                    return found
                if nlp.get_pipe_meta(name).factory in ("ner", "beam_ner"):
                    found = name
    return None


@cache
def make_forks_safe() -> None:
    """A forked child has none of its parent's OpenMP threads, and would wait for them for ever."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
