"""From Docs to their entities: by the engine where it can, or else by PyTorch and the kernel."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, cast

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Model

from ..arrays import Indices, cut
from ..batch import SKIP, Batch, Factors, make_batch
from ..crf.arrays import host_graph
from ..ml.encoder import reads_normal_forms
from ..ml.engine import Engine, SearchSettings
from ..ml.model import is_typed, max_window_edges, predict_in_parts
from ..ml.vectors import fingerprint, has_vectors
from ..native import kernels
from ..text import Tokens
from ..threads import map_threads
from .cover import add_covers, bridge_gaps, tag_sets
from .decoders import Decoder
from .entities import Entity, preset_tags
from .graphs import DocGraph, make_graph
from .hints import Bonuses, with_bonuses
from .learnt import Learnt
from .skip_edges import SkipEdgeRule, link

# A view is one way to compute a span's probability: the temperature that divides the scores, and
# whether a token's skip edges are scaled to weigh as much as one edge. In the first view most
# entities are near certain, right or wrong. The second is more cautious, since the repeats of a
# name are not independent witnesses.
VIEWS = [(1.0, False), (4.0, True)]
_LEAST_DOUBT = 1e-5
# Tokens in one Batch, however large the pipeline's batches are.
_MAX_ENGINE_TOKENS, _MAX_MODEL_TOKENS = 4096, 16384
# Tokens and edges in one call of the engine, when a Doc is long.
_MAX_ENGINE_PART = 2**15
_NO_MARGINALS = np.zeros((0, 0), dtype=np.float32)

# What the kernel finds, flat. [spans, 3]: first token, last token and first tag. [spans, views]:
# their probabilities. [tokens, covers]: `Found.marginals`.
_Spans = tuple[Indices, np.ndarray, np.ndarray]


class Found(NamedTuple):
    """The entities of some Docs, in order. Presets are not among them."""

    docs: Indices  # each one's Doc, by position
    starts: Indices  # in its Doc's tokens
    ends: Indices
    labels: Indices
    evidence: np.ndarray  # [entities, 3]: each view's log-odds, and whether the name was seen
    # [tokens, covers]: each token's probability of having one of a cover's labels.
    # The shape is [0, 0] if there are no tokens or no covers.
    marginals: np.ndarray

    @classmethod
    def join(cls, parts: Iterable[tuple[int, "Found"]]) -> "Found":
        """Each part comes with the position of its first Doc."""
        shifted = [found._replace(docs=found.docs + first) for first, found in parts]
        nothing = (*np.zeros((4, 0), dtype=np.int64), np.zeros((0, len(VIEWS) + 1)), _NO_MARGINALS)
        *columns, marginals = zip(nothing, *shifted, strict=True)
        filled = [part for part in marginals if part.size] or [_NO_MARGINALS]
        return cls(*map(np.concatenate, (*columns, filled)))


@dataclass(frozen=True)
class Tagger:
    """One state of a recogniser. `dataclasses.replace` cheaply gives one with other settings."""

    model: Model
    engine: Engine | None  # which does the work of the model, if it can
    learnt: Learnt
    vocabs: tuple[Vocab, Vocab]  # the component's own, and that of the pipeline which it is in
    skip_edges: SkipEdgeRule | None
    decoder: Decoder
    overwrite: bool
    has_presets: bool  # whether a Doc's entities bind it
    min_confidence: float
    n_threads: int

    def __call__(self, docs: Sequence[Doc]) -> list[list[Entity]]:
        """Each Doc's new entities. The Docs do not change."""
        found, learnt, entities = self.search(docs), self.learnt, [list[Entity]() for _ in docs]
        places = found.docs, found.starts, found.ends, found.labels
        columns = [column.tolist() for column in (*places, learnt.confidences(found.evidence))]
        labels, least = learnt.labels, learnt.tuning.least_confidences
        for position, start, end, label, confidence in zip(*columns, strict=True):
            if confidence >= self.min_confidence and confidence >= least.get(labels[label], 0):
                entities[position].append(Entity(start, end, labels[label], confidence))
        if covers := learnt.tuning.covers:
            return add_covers(entities, covers, found.marginals, [len(doc) for doc in docs])
        return entities

    def search(self, docs: Sequence[Doc]) -> Found:
        """The same entities before their confidence is known, with the evidence for it."""
        if len(docs) == 1:
            return self._find(self.batch(docs), self.n_threads)
        most = _MAX_ENGINE_TOKENS if self._uses_engine else _MAX_MODEL_TOKENS
        ranges = cut([len(doc) for doc in docs], most)
        # The engine's threads each take whole batches. Otherwise they share one batch's windows.
        by_batch = self._uses_engine and len(ranges) > 1
        outer, inner = (self.n_threads, 1) if by_batch else (1, self.n_threads)

        def search_range(bounds: tuple[int, int]) -> tuple[int, Found]:
            return bounds[0], self._find(self.batch(docs[slice(*bounds)]), inner)

        return Found.join(map_threads(search_range, ranges, outer))

    def batch(self, docs: Sequence[Doc]) -> Batch:
        learnt = self.learnt
        tokens = read_tokens(docs, self.model, self.vocabs, learnt.vectors)
        has_presets = self.has_presets and tokens.native.has_entities
        presets = preset_tags(tokens, learnt.scheme, self.overwrite) if has_presets else None
        links = {SKIP: link(self.skip_edges, tokens)}
        return make_batch(tokens, presets, links, self._max_edges, learnt.guessed_starts_bind)

    def factors(self, batch: Batch) -> Iterator[Factors]:
        """The scores, with what name lists add to them, a few windows at a time."""
        if self.engine and self._uses_engine:
            parts = self.engine.score(batch)
        else:
            parts = predict_in_parts(self.model, batch, self.n_threads)
        return with_bonuses(parts, self.learnt.tuning.hints, batch.tokens, self.learnt.scheme)

    def graphs(self, doc: Doc) -> Iterator[DocGraph]:
        """The graphs that are decoded, with illegal tags forbidden and presets clamped."""
        for factors in self.factors(self.batch([doc])):
            yield make_graph(factors, self.learnt.scheme, masked=True, clamped=True)

    def _find(self, batch: Batch, n_threads: int) -> Found:
        tokens, learnt = batch.tokens, self.learnt
        if not len(tokens):
            return Found.join([])
        spans = (
            self._by_engine(batch, n_threads)
            if self._uses_engine
            else self._by_window(batch, n_threads)
        )
        joined = spans[0] if len(spans) == 1 else map(np.concatenate, zip(*spans, strict=True))
        extents, probabilities, marginals = joined

        firsts, lasts, tags = extents.reshape(-1, 3).T
        ends, labels = lasts + 1, learnt.scheme.label_of_tag[tags]
        names = map(learnt.labels.__getitem__, labels.tolist())
        evidence = np.empty((len(tags), len(VIEWS) + 1))
        evidence[:, :-1] = _log_odds(probabilities).reshape(-1, len(VIEWS))
        evidence[:, -1] = learnt.has_seen(zip(names, tokens.phrases(firsts, ends), strict=True))
        if learnt.tuning.covers:
            marginals = bridge_gaps(marginals.reshape(len(tokens), -1), tokens)
        else:
            marginals = _NO_MARGINALS
        offsets = np.array(tokens.offsets)
        docs = offsets[1:].searchsorted(firsts, side="right")
        offsets = offsets[docs]
        return Found(docs, firsts - offsets, ends - offsets, labels, evidence, marginals)

    def _by_engine(self, batch: Batch, n_threads: int) -> list[_Spans]:
        engine, hints = cast(Engine, self.engine), self.learnt.tuning.hints
        reading = engine.read(batch.tokens)
        bonuses = Bonuses(hints, batch.tokens, self.learnt.scheme) if hints else None

        def in_part(part: Batch) -> _Spans:
            added = bonuses.of(part) if bonuses else None
            return engine.find_spans(part, reading, added, self._settings)

        return map_threads(in_part, batch.parts(_MAX_ENGINE_PART), n_threads)

    def _by_window(self, batch: Batch, n_threads: int) -> list[_Spans]:
        scheme, settings = self.learnt.scheme, self._settings

        def in_window(window: Factors) -> _Spans:
            graph = make_graph(window, scheme, masked=True, clamped=True)
            extents, probabilities, marginals = kernels().find_spans(
                host_graph(graph),
                graph.n_transitions,
                window.batch.fixed,
                None if self.decoder.is_masked_map else self.decoder(window, scheme),
                settings.max_sweeps,
                settings.first_mask,
                settings.views,
                settings.loopy,
                settings.sets,
            )
            extents.reshape(-1, 3)[:, :2] += window.batch.start
            return extents, probabilities, marginals

        parts = (map_threads(in_window, f.windows(), n_threads) for f in self.factors(batch))
        return list(chain.from_iterable(parts))

    @cached_property
    def _uses_engine(self) -> bool:
        """Whether the engine does all: it has one decoder built in."""
        return self.engine is not None and self.decoder.is_masked_map

    @cached_property
    def _settings(self) -> SearchSettings:
        learnt, masks = self.learnt, self.learnt.scheme.masks(is_typed(self.model))
        sets = tag_sets(learnt.tuning.covers, learnt.scheme)
        return SearchSettings(*masks, self.decoder.max_sweeps, VIEWS, learnt.loopy_confidence, sets)

    @cached_property
    def _max_edges(self) -> int:
        return max_window_edges(self.model)


def read_tokens(
    docs: Sequence[Doc], model: Model, vocabs: Sequence[Vocab], vectors: str | None = None
) -> Tokens:
    """In the Docs' Vocab if it is one of `vocabs`. Any other may lack what the model reads."""
    vocab = docs[0].vocab if docs[0].vocab is vocabs[-1] else vocabs[0]
    if vectors and not has_vectors(vocab, vectors):
        found = fingerprint(vocab)
        raise ValueError(
            f"The recogniser was trained with static vectors ({vectors}), but this pipeline "
            f"has {f'different ones ({found})' if found else 'none'}. Sourcing a component does "
            "not bring its vectors: name the same ones under [initialize] vectors, or train anew."
        )
    return Tokens(docs, vocab, reads_normal_forms(model.layers[0]))


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    bounded = np.minimum(np.maximum(probabilities, _LEAST_DOUBT, dtype=float), 1 - _LEAST_DOUBT)
    return np.log(bounded / (1 - bounded))
