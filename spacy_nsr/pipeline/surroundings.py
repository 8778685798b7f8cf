"""Checks on the pipeline around the component, for mistakes that spaCy lets pass in silence."""

import os
import weakref
import zlib
from functools import cache
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.vocab import Vocab
from thinc.api import Model, to_numpy

from ..ml.encoder import ENCODER_NAME, reads_static_vectors

STOCK_FACTORIES = ("ner", "beam_ner")
_FINGERPRINT_ROWS = 16


def uses_vectors(model: Model, nlp: Language | None) -> bool:
    """Whether the model, or an encoder that it listens to, reads the static vectors."""
    nodes = list(model.walk())
    pipe: Any
    for _, pipe in nlp.components if nlp else []:
        if any(listener in nodes for listener in getattr(pipe, "listeners", [])):
            nodes += pipe.model.walk()
    return any(
        reads_static_vectors(node) if node.name == ENCODER_NAME else node.name == "static_vectors"
        for node in nodes
    )


def vectors_fingerprint(vocab: Vocab, rows: int | None = None) -> str | None:
    """A hash of some of the first `rows` vectors: cheap enough to check for every batch.

    By default they are the rows in use. spaCy adds more when tokens are merged.
    """
    vectors = vocab.vectors
    if not vectors.size:
        return None
    if rows is None:
        rows = max(vectors.key2row.values(), default=len(vectors) - 1) + 1
    table = vectors.data[:rows]
    data = np.ascontiguousarray(to_numpy(table[:: max(1, rows // _FINGERPRINT_ROWS)]), dtype="<f4")
    return f"{len(table)} x {table.shape[1]}, hash {zlib.crc32(data.data):08x}"


def check_vectors(name: str, expected: str | None, vocab: Vocab) -> None:
    if expected is not None and vectors_fingerprint(vocab, int(expected.split()[0])) != expected:
        found = vectors_fingerprint(vocab)
        raise ValueError(
            f"'{name}' was trained with static vectors ({expected}), but this pipeline has "
            f"{f'different ones ({found})' if found else 'none'}. Sourcing a component does not "
            "bring its vectors: name the same ones under [initialize] vectors, or train it anew."
        )


class Home:
    """The pipeline that made a component. A pickled or sourced one may be left without it."""

    def __init__(self, nlp: Language | None = None) -> None:
        self._nlp = weakref.ref(nlp) if nlp else None

    def __reduce__(self) -> tuple[type, tuple]:
        return Home, ()

    def pipeline_of(self, component: Any) -> Language | None:
        nlp = self._nlp and self._nlp()
        return nlp if nlp and any(pipe is component for _, pipe in nlp.components) else None

    def advice_on_presets(self, component: Any, vocab: Vocab) -> str | None:
        """What to tell of Docs that arrive with entities, if those may be another model's."""
        remedy = f"or set overwrite = true for '{component.name}'"
        nlp = self.pipeline_of(component)
        if nlp is None or nlp.vocab is not vocab:  # spaCy tells a sourced component nothing.
            return (
                f"'{component.name}' keeps the entities that a Doc arrives with, as a ruler needs. "
                f"If they are the guesses of spaCy's 'ner', call nlp.disable_pipe('ner'), {remedy}."
            )
        for name, pipe in nlp.pipeline:
            if pipe is component:
                break
            if nlp.get_pipe_meta(name).factory in STOCK_FACTORIES:
                return (
                    f"'{component.name}' runs after '{name}' and keeps all of its guesses. Call "
                    f"nlp.disable_pipe('{name}'), {remedy}."
                )
        return None


@cache
def make_forks_safe() -> None:
    """A forked child has none of its parent's OpenMP threads, and would wait for them for ever."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
