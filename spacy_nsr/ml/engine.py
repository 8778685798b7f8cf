"""Prediction in one native call, for our own encoder and heads on a CPU. It needs no PyTorch."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from thinc.api import Model

from ..arrays import Indices
from ..batch import Batch, Factors
from ..crf.typed import table_size
from ..native import extension, kernels
from ..text import Tokens
from .engine_weights import export
from .model import heads_shim, is_typed
from .shim import shim_of
from .vectors import packed_vectors, static_vectors
from .word_types import type_tables

PRECISIONS = ("auto", "float32", "int16")
CACHE_BYTES = 2**27  # some 40,000 words of the default encoder


class SearchSettings(NamedTuple):
    """What the kernel needs beside a graph, to decode it and to weigh its spans."""

    first_mask: np.ndarray  # 0 for a legal tag or pair of tags, and else -inf
    last_mask: np.ndarray
    chain_mask: np.ndarray
    max_sweeps: int
    views: Sequence[tuple[float, bool]]  # These three are `SpanSettings` of csrc/tagger/spans.hpp.
    loopy: bool
    sets: Indices | None


def engine_stamp(model: Model, precision: str) -> tuple:
    """An engine is out of date once this has changed."""
    shims = [shim for layer in model.layers for shim in layer.shims]
    return model, [getattr(shim, "version", None) for shim in shims], precision, kernels()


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
        self._vector_width, piece_width = sizes["vector_width"], sizes.get("piece_width", 0)
        packed = ["packed.keys", "packed.codes", "packed.runs"]
        self._packed = [weights[name] for name in packed if name in weights]
        self._n_tags, self._is_typed = model.attrs["n_tags"], is_typed(model)
        self._native = extension().Engine(
            kernels(),
            export(weights, heads_shim(model).weights, self._is_typed, piece_width),
            self._n_tags,
            self._is_typed,
            integers,
            type_tables(weights["word_keys"], bool(piece_width)),
            not self._packed,  # spaCy announces no change of its vectors.
            CACHE_BYTES,
        )

    def read(self, tokens: Tokens) -> Any:
        """The order in which the encoder goes through the words, for all parts of a batch."""
        return tokens.reading(*self._reading)

    def find_spans(
        self, batch: Batch, reading: Any, bonuses: np.ndarray | None, settings: SearchSettings
    ) -> tuple[Indices, np.ndarray, np.ndarray]:
        """What the kernel's `find_spans` gives for the batch's scores, with `bonuses` added."""
        inputs = batch.tokens.native, reading, batch.native, batch.indices
        return self._native.search(*inputs, self._vectors(batch.tokens), bonuses, *settings)

    def score(self, batch: Batch) -> Iterator[Factors]:
        """Each window's scores, which `find_spans` never hands over."""
        n_tags, tokens = self._n_tags, batch.tokens
        shape = (table_size(n_tags),) if self._is_typed else (n_tags, n_tags)
        inputs = tokens.native, self.read(tokens), batch.native
        for window in batch.parts():
            unary, flat = self._native.scores(*inputs, window.indices[0], self._vectors(tokens))
            counts = np.cumsum([len(edges) for edges in window.edges.values()])
            tables = np.split(flat.reshape(counts[-1], *shape), counts[:-1])
            groups = dict(zip(batch.groups, tables, strict=True))
            yield Factors(window, unary.reshape(-1, n_tags), groups)

    def _vectors(self, tokens: Tokens) -> Callable[[Indices], np.ndarray]:
        width, packed = self._vector_width, self._packed
        if packed:
            return lambda at: packed_vectors(tokens.orths[at], tokens.lowers[at], width, *packed)
        return lambda at: static_vectors(tokens.vector_keys[at], tokens.vocab, width)
