"""Prediction in one native call, for our own encoder and heads on a CPU. It needs no PyTorch."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from thinc.api import Model

from ..arrays import Indices
from ..batch import Batch, Factors
from ..native import extension, kernels
from ..text import Tokens
from .engine_weights import export
from .model import heads_shim, is_typed
from .shim import shim_of
from .vectors import packed_vectors, static_vectors
from .word_types import type_tables

PRECISIONS = ("auto", "float32", "int16")
CACHE_BYTES = 2**27  # about 32,000 words of the default encoder


def make_engine(model: Model, precision: str) -> "Engine | None":
    """None for a model that it cannot run: it has no heads of width 0, and no boundary scores."""
    encoder, sizes = shim_of(model.layers[0]), heads_shim(model).cfg
    widths = sizes["unary_width"], sizes["transition_width"], sizes["skip_width"]
    suits = encoder and encoder.kind == "Encoder" and all(widths) and not sizes["boundary_scores"]
    prefers_integers = is_typed(model) and extension().has_integer_products
    integers = prefers_integers if precision == "auto" else precision == "int16"
    return Engine(model, integers) if suits and model.ops.device_type == "cpu" else None


class Engine:
    """One state of a model's weights, packed. Any number of threads may use it at once."""

    def __init__(self, model: Model, integers: bool) -> None:
        layer: Any = model.layers[0]
        sizes, weights = layer.shims[0].cfg, layer.shims[0].weights
        self._reading = layer.attrs["context"], bool(sizes["topic_width"]), "layout" in weights
        self._vector_width = sizes["vector_width"]
        packed = ["packed.keys", "packed.codes", "packed.runs"]
        self._packed = [weights[name] for name in packed if name in weights]
        self._n_tags, self._is_typed = model.attrs["n_tags"], is_typed(model)
        self._native = extension().Engine(
            kernels(),
            export(weights, heads_shim(model).weights, self._is_typed),
            self._n_tags,
            self._is_typed,
            integers,
            type_tables(weights["word_keys"]),
            not self._packed,  # spaCy announces no change of its vectors.
            CACHE_BYTES,
        )

    def searcher(self, tokens: Tokens, *settings: Any) -> Callable[..., tuple]:
        """A function from a batch of these tokens, and any bonuses, to what `find_spans` gives.

        `settings` are the masks of legal tags (`TagScheme.masks`), `max_sweeps`, and the rest of
        `SpanSettings` in csrc/tagger/spans.hpp: the views, `loopy` and the sets of tags.
        """
        words, vectors = (tokens.native, tokens.reading(*self._reading)), self._vectors(tokens)
        return lambda batch, bonuses: self._native.search(
            *words, batch.native, batch.indices, vectors, bonuses, *settings
        )

    def score(self, batch: Batch) -> Iterator[Factors]:
        """Each window's scores, which a search never hands over. For tests and benchmarks."""
        tokens, shape = batch.tokens, (-1,) if self._is_typed else (self._n_tags, self._n_tags)
        inputs = tokens.native, tokens.reading(*self._reading), batch.native
        for window in batch.parts():
            unary, flat = self._native.scores(*inputs, window.indices[0], self._vectors(tokens))
            counts = np.cumsum([len(edges) for edges in window.edges.values()])
            tables = flat.reshape(counts[-1], *shape) if counts[-1] else flat
            groups = dict(zip(batch.groups, np.split(tables, counts[:-1]), strict=True))
            yield Factors(window, unary.reshape(-1, self._n_tags), groups)

    def _vectors(self, tokens: Tokens) -> Callable[[Indices], np.ndarray]:
        width, packed = self._vector_width, self._packed
        if packed:
            return lambda at: packed_vectors(tokens.orths[at], tokens.lowers[at], width, *packed)
        return lambda at: static_vectors(tokens.vector_keys[at], tokens.vocab, width)
