"""From a Batch to its entities and their evidence: by the engine, or by model and kernel."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from thinc.api import Model

from ..batch import Batch, Factors
from ..crf.arrays import host_graph
from ..ml.engine import Engine
from ..ml.model import is_typed, predict_in_parts
from ..native import kernels
from ..segments import Indices
from ..threads import map_threads
from .confidence import VIEWS, log_odds
from .cover import bridge_gaps, tag_sets
from .decoders import Decoder
from .graphs import make_graph
from .hints import Bonuses, with_bonuses
from .seen_names import SeenNames
from .tags import TagScheme
from .tuning import Tuning

# Tokens and edges in one call of the engine, when a Doc is long.
_MAX_ENGINE_PART = 2**15
_NO_MARGINALS = np.zeros((0, 0), dtype=np.float32)

# [spans, 3]: first token, last token and first tag. [spans, views]: the probability in each of
# confidence.VIEWS. [tokens * covers]: `Found.marginals`, flat.
_Spans = tuple[Indices, np.ndarray, np.ndarray]


class Found(NamedTuple):
    """The entities of some Docs, in order. Presets are not among them."""

    docs: Indices  # each one's Doc, by position
    starts: Indices  # in its Doc's tokens
    ends: Indices
    labels: Indices
    evidence: np.ndarray  # [entities, 3]: two log-odds, and whether training has shown the name
    # [tokens, covers]: each token's probability of having one of a cover's labels.
    # The shape is [0, 0] if there are no tokens or no covers.
    marginals: np.ndarray

    @classmethod
    def join(cls, parts: Iterable[tuple[int, "Found"]]) -> "Found":
        """Each part comes with the position of its first Doc."""
        shifted = [
            found._replace(docs=found.docs + first) if first else found for first, found in parts
        ]
        if len(shifted) == 1:
            return shifted[0]
        nothing = (*np.zeros((4, 0), dtype=np.int64), np.zeros((0, len(VIEWS) + 1)), _NO_MARGINALS)
        *columns, marginals = zip(nothing, *shifted, strict=True)
        filled = [part for part in marginals if part.size] or [_NO_MARGINALS]
        return cls(*map(np.concatenate, (*columns, filled)))


@dataclass(frozen=True)
class Search:
    model: Model
    engine: Engine | None  # which does the work of the model and the decoder, if it can
    decoder: Decoder
    scheme: TagScheme
    seen: SeenNames
    loopy: bool  # use loopy belief propagation, which calibrations of format 1 were fitted to
    tuning: Tuning

    def __call__(self, batch: Batch, n_threads: int) -> Found:
        if not len(batch):
            return Found.join([])
        if self.engine:
            spans = map_threads(self._native(batch), batch.parts(_MAX_ENGINE_PART), n_threads)
        else:
            spans = []
            parts = predict_in_parts(self.model, batch)
            for factors in with_bonuses(parts, self.tuning.hints, batch.tokens, self.scheme):
                spans += map_threads(self._in_window, factors.windows(), n_threads)
        joined = spans[0] if len(spans) == 1 else map(np.concatenate, zip(*spans, strict=True))
        extents, probabilities, marginals = joined

        tokens, (firsts, lasts, tags) = batch.tokens, extents.T
        docs, labels = tokens.owners[firsts], self.scheme.label_indices(tags)
        names = map(self.scheme.labels.__getitem__, labels.tolist())
        evidence = np.empty((len(docs), len(VIEWS) + 1))
        evidence[:, :-1] = log_odds(probabilities)
        evidence[:, -1] = self.seen.among(names, tokens.phrases(firsts, lasts))
        offsets = tokens.offsets[docs]
        if self.tuning.covers:
            marginals = bridge_gaps(marginals.reshape(len(tokens), -1), tokens)
        else:
            marginals = _NO_MARGINALS
        return Found(docs, firsts - offsets, lasts + 1 - offsets, labels, evidence, marginals)

    def _native(self, batch: Batch) -> Callable[[Batch], _Spans]:
        engine = self.engine
        assert engine is not None
        reading, masks = engine.plan(batch.tokens), self.scheme.masks(is_typed(self.model))
        hints, sets = self.tuning.hints, tag_sets(self.tuning.covers, self.scheme)
        settings = *masks, self.decoder.max_sweeps, VIEWS, self.loopy, sets
        bonuses = Bonuses(hints, batch.tokens, self.scheme) if hints else None

        def search_part(part: Batch) -> _Spans:
            added = bonuses.of(part) if bonuses else None
            return _placed(part, *engine.search(part, reading, added, *settings))

        return search_part

    def _in_window(self, factors: Factors) -> _Spans:
        graph = make_graph(factors, self.scheme, masked=True, clamped=True)
        spans = kernels().find_spans(
            host_graph(graph),
            graph.n_transitions,
            factors.batch.fixed,
            None if self.decoder.is_built_in else self.decoder(factors, self.scheme),
            self.decoder.max_sweeps,
            self.scheme.masks(is_typed(self.model)).first,
            VIEWS,
            self.loopy,
            tag_sets(self.tuning.covers, self.scheme),
        )
        return _placed(factors.batch, *spans)


def _placed(
    part: Batch, extents: Indices, probabilities: np.ndarray, marginals: np.ndarray
) -> _Spans:
    """The kernel's flat output as rows, with tokens counted from the start of the whole batch."""
    extents = extents.reshape(-1, 3)
    if part.start:
        extents[:, :2] += part.start
    return extents, probabilities.reshape(-1, len(VIEWS)), marginals
