"""The Python face of csrc/tagger/engine.hpp."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from thinc.api import Model

from ...batch import Batch, Factors, Tokens
from ...native import extension, kernels
from ...segments import Indices
from ...threads import limit_library_threads, out_of_turn
from ..model import heads_shim, is_typed
from ..reading import Reading, plan_reading
from ..shim import ModuleShim, full_precision
from ..word_types import static_vectors, table_rows
from .type_cache import Lease, TypeCache
from .weights import can_export, export

_NO_FEATURES = table_rows([], *np.zeros((3, 0), dtype=np.int64))


class Engine:
    """One state of a model's weights, packed. Any number of threads may use it at once."""

    def __init__(self, model: Model, integers: bool) -> None:
        layer: Any = model.layers[0]
        encoder = layer.shims[0].module
        with limit_library_threads(1), full_precision():
            weights = export(encoder, heads_shim(model).module)
        self._n_tags, self._is_typed = model.attrs["n_tags"], is_typed(model)
        self._native = extension().Engine(
            kernels(), weights, self._n_tags, self._is_typed, integers
        )
        self._cache = TypeCache(weights["marks"].shape[1])
        self._groups = list(heads_shim(model).module.groups)
        self._word_keys = encoder.word_keys.numpy()
        self._reading = layer.attrs["context"], encoder.topic is not None, encoder.n_marks
        self._vector_width, self._packed = encoder.vector_width, encoder.packed
        # Odd, so that a change in any one number of a vector changes its checksum.
        draws = np.random.default_rng(0).integers(2**32, size=self._vector_width, dtype=np.uint32)
        self._checksum_weights = draws | 1

    def plan(self, tokens: Tokens) -> Reading:
        return plan_reading(tokens, *self._reading)

    def search(
        self, batch: Batch, reading: Reading, bonuses: np.ndarray | None, *settings: Any
    ) -> tuple[Indices, np.ndarray, np.ndarray]:
        """The spans in a batch, or a part of one, with their evidence, as `find_spans` gives them.

        `settings` are the masks of legal tags (`TagScheme.masks`), `max_sweeps`, and the rest of
        `SpanSettings` in csrc/tagger/spans.hpp: the views, `loopy` and the sets of tags.
        """
        with self._piece(batch, reading) as (piece, margins):
            flags = batch.fixed, batch.is_first, batch.is_last
            padded = (np.pad(array, margins) for array in flags) if any(margins) else flags
            if bonuses is not None and any(margins):
                bonuses = np.pad(bonuses, (margins, (0, 0)))
            with out_of_turn():
                extents, evidence, marginals = piece.search(*padded, bonuses, *settings)
        if margins[0]:
            extents.reshape(-1, 3)[:, :2] -= margins[0]
        return extents, evidence, marginals

    def score(self, batch: Batch) -> Iterator[Factors]:
        """Each window's scores, which `search` never hands over. For tests and benchmarks."""
        reading = self.plan(batch.tokens)
        shape = (-1,) if self._is_typed else (self._n_tags, self._n_tags)
        for k in range(batch.n_windows):
            window = batch.part(k, k + 1)
            with self._piece(window, reading) as (piece, _):
                ((unary, flat),) = piece.scores()
            counts = np.cumsum([len(window.edges[name]) for name in self._groups])
            tables = flat.reshape(counts[-1], *shape) if counts[-1] else flat
            groups = dict(zip(self._groups, np.split(tables, counts[:-1]), strict=True))
            yield Factors(window, unary.reshape(-1, self._n_tags), groups)

    @contextmanager
    def _piece(self, batch: Batch, reading: Reading) -> Iterator[tuple[Any, tuple[int, int]]]:
        """The input of a native call, and how many tokens it has before and after the batch's."""
        start, end = batch.start, batch.start + len(batch)
        if len(batch) < len(batch.tokens):
            reading = reading.around(start, end)
        words = reading.words
        before = max(start - int(words[0]), 0) if len(words) else 0
        after = max(int(words[-1]) + 1 - end, 0) if len(words) else 0
        lease, new_types, rows = self._look_up(batch.tokens, words)
        yield (
            extension().Piece(
                self._native,
                lease.generation.table,
                new_types,
                (words - (start - before), rows, reading.marks, *reading.reach, reading.lengths),
                before + len(batch) + after,
                batch.bounds + before,
                [(batch.edges[name] + before, batch.edge_bounds[name]) for name in self._groups],
            ),
            (before, after),
        )
        lease.publish()

    def _look_up(self, tokens: Tokens, words: Indices) -> tuple[Lease, tuple, Indices]:
        """Rows for the words' types, the features of those that are new, and each word's row."""
        indices = tokens.types.indices[words]
        rows = np.zeros(len(tokens.types.examples), dtype=np.int64)
        rows[indices] = 1
        types = rows.nonzero()[0]
        examples = tokens.types.examples[types]
        lease, vectors = self._lease(tokens, examples)
        rows[types] = lease.rows
        new = examples[lease.new]
        features = _NO_FEATURES
        if len(new):
            texts = tokens.texts(new)
            features = table_rows(texts, tokens.lowers[new], tokens.shapes[new], self._word_keys)
        return lease, (*features, vectors, lease.rows[lease.new]), rows[indices]

    def _lease(self, tokens: Tokens, examples: Indices) -> tuple[Lease, np.ndarray]:
        """Rows for the types of these tokens, and the vectors of those that are new."""
        orths = tokens.orths[examples]
        if self._packed:
            lease = self._cache.lease(orths)
            return lease, self._packed.look_up(orths[lease.new], tokens.lowers[examples[lease.new]])
        vectors: Any = static_vectors(
            tokens.vector_keys[examples], tokens.vocab, self._vector_width
        )
        # spaCy announces no change of vectors, so a word with another vector has another key.
        checksums = np.einsum("ij,j", vectors.view(np.uint32), self._checksum_weights)
        lease = self._cache.lease(orths + checksums)
        return lease, vectors[lease.new]


class EngineSlot:
    """Holds a model's engine for as long as its weights stay. A copy or a pickle is empty."""

    def __init__(self) -> None:
        self._held: tuple[Any, list[Any], list[int], Engine | None] = None, [], [], None

    def __reduce__(self) -> tuple[type, tuple]:
        return EngineSlot, ()

    def get(self, model: Model, integers: bool) -> Engine | None:
        """None if the engine cannot run this model."""
        shims: list[Any] = [*model.layers[0].shims, heads_shim(model)]
        if len(shims) != 2 or not isinstance(shims[0], ModuleShim):
            return None
        stamp = [(shim, shim.revision) for shim in shims], kernels(), integers
        held_stamp, weights, versions, engine = self._held
        # PyTorch counts changes in place, which the shims do not see.
        if stamp != held_stamp or versions != [weight._version for weight in weights]:
            weights = [weight for shim in shims for weight in shim.module.parameters()]
            weights = [weight for weight in weights if not weight.is_inference()]
            suits = can_export(shims[0].module, shims[1].module, shims[1].cfg)
            engine = Engine(model, integers) if suits else None
            self._held = stamp, weights, [weight._version for weight in weights], engine
        return engine
