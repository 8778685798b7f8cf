"""The trainable pipe: it connects Docs, the model, the objective and the decoder."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import minibatch
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate

from ..batch import SKIP, Batch, Factors, Known, Tokens, make_batch
from ..ml.engine import EngineSlot
from ..ml.gradients import clip_gradient_norm
from ..ml.model import heads_shim, is_all_ours, is_typed, max_window_edges, predict_in_parts
from ..segments import cut
from ..settings import check_bool, check_choice, check_int, check_number, refuse
from ..threads import limit_library_threads, map_in_turns
from . import storage, surroundings
from .confidence import UncalibratedWarning, to_probability
from .cover import CoveredEntities, add_covers, write_cover
from .decoders import Decoder
from .entities import Entity, preset_tags, write_entities
from .gold import gold_sets, gold_tags, warn_of_lost_entities
from .graphs import DocGraph, join_graphs, make_graph
from .hints import with_bonuses
from .labels import check_labels
from .objectives import ChainLikelihood, Objective
from .search import Found, Search
from .seen_names import SeenNames
from .skip_edges import SkipEdgeRule, link, no_edges
from .tags import TagScheme
from .tuning import Tuning

CALIBRATE_CALLBACK = "spacy_nsr.Calibrate.v1"
PRECISIONS = ("auto", "float32", "int16")

# Tokens in one Batch in prediction, however large the pipeline's batches are.
_MAX_ENGINE_TOKENS, _MAX_MODEL_TOKENS = 4096, 16384

Result = TypeVar("Result")


class SkipChainRecognizer(TrainablePipe):
    """Labels all tokens of a Doc together, with a neural skip-chain CRF.

    Settings are plain attributes, so that the config given at load time decides them. `cfg`,
    `seen_names` and `tuning` hold only what training and tuning found out, and are saved.
    """

    def __init__(
        self,
        vocab: Vocab,
        model: Model[Batch, Factors],
        name: str,
        *,
        skip_edges: SkipEdgeRule | None,
        objective: Objective,
        decoder: Decoder,
        scorer: Callable | None,
        overwrite: bool,
        min_confidence: float,
        max_grad_norm: float,
        n_threads: int,
        precision: str = "auto",
        nlp: Language | None = None,
    ) -> None:
        if not isinstance(model, Model) or "heads" not in model.ref_names:
            refuse("model", getattr(model, "name", model), "a spacy_nsr.SkipChain.v2 or .v1")
        if skip_edges is not None and not callable(skip_edges):
            refuse("skip_edges", skip_edges, "a registered rule, or null for none")
        if not isinstance(objective, Objective):
            refuse("objective", objective, "spacy_nsr.SampleRank.v1 or .ChainLikelihood.v1")
        if isinstance(objective, ChainLikelihood) and skip_edges is not None:
            refuse("skip_edges", skip_edges, "null when the objective is the chain likelihood")
        if not isinstance(decoder, Decoder):
            refuse("decoder", decoder, "spacy_nsr.MapDecoder.v1 or .GibbsDecoder.v1")
        if scorer is not None and not callable(scorer):
            refuse("scorer", scorer, "a registered scorer, or null for none")
        check_bool("overwrite", overwrite)
        check_number("min_confidence", min_confidence, maximum=1)
        check_number("max_grad_norm", max_grad_norm)
        check_int("n_threads", n_threads)
        check_choice("precision", precision, PRECISIONS)
        self.vocab = vocab
        self.model = model
        self.name = name
        self.skip_edges = skip_edges or no_edges
        self.objective = objective
        self.decoder = decoder
        self.scorer = scorer
        self.overwrite = overwrite
        self.min_confidence = min_confidence
        self.max_grad_norm = max_grad_norm
        self.n_threads = n_threads
        self.precision = precision
        self.is_pretrained = False
        self.cfg: dict[str, Any] = storage.new_cfg()
        self.seen_names = SeenNames()
        self.tuning = Tuning()
        self.home = surroundings.Home(nlp)
        self._scheme = TagScheme([])
        self._engine = EngineSlot()
        self._warned: set[str] = set()
        self._step_scale = 1.0
        surroundings.make_forks_safe()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def scheme(self) -> TagScheme:
        if self._scheme.labels != self.labels:
            self._scheme = TagScheme(self.labels)
        return self._scheme

    @property
    def tags(self) -> tuple[str, ...]:
        """The BIOES tags, in the order in which factor tables index them."""
        return self.scheme.names

    @property
    def is_trained(self) -> bool:
        return self.cfg["trained"]

    def add_label(self, label: str) -> int:
        """Add a label, also to a trained model, which finds the same entities until trained."""
        return self.add_labels([label])

    def add_labels(self, labels: Iterable[str]) -> int:
        """Add all of these labels or, if one is refused, none. Returns how many were new."""
        n_before, merged = len(self.labels), check_labels([*self.labels, *labels], self.model)
        if len(merged) > n_before:
            # The new tags take a share of every marginal.
            self.cfg.update(labels=merged, calibration=None)
            self._drop_tuning()
            for label in merged[n_before:]:
                self.vocab.strings.add(label)
            self.set_output(len(self.scheme))
        return len(merged) - n_before

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        """Draw new weights, for `labels` and those in the examples. Pretrained ones are kept."""
        validate_get_examples(get_examples, "SkipChainRecognizer.initialize")
        examples = list(get_examples())
        seen = {ent.label_ for example in examples for ent in example.reference.ents}
        self.add_labels([*(labels or []), *sorted(seen)])
        warn_of_lost_entities(examples)
        if not self.is_pretrained:
            self._draw_weights([each.predicted for each in examples if len(each.predicted)], nlp)
        callback = nlp.config["training"].get("before_to_disk") if nlp else None
        if isinstance(callback, dict) and callback.get("@callbacks") == CALIBRATE_CALLBACK:
            self._warned.add("uncalibrated")  # No warning: each save will calibrate it.

    def _draw_weights(self, docs: list[Doc], nlp: Language | None) -> None:
        with self._own_threads():
            self.model.initialize(X=cast(Any, docs or [Doc(self.vocab, words=["word"])]))
        vectors = surroundings.vectors_fingerprint(docs[0].vocab if docs else self.vocab)
        needed = surroundings.uses_vectors(self.model, nlp)
        self.cfg.update(trained=False, calibration=None, vectors=vectors if needed else None)
        self.seen_names = SeenNames()
        self._drop_tuning()

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Add a batch's gradient, and take a step if given an optimizer. Presets are ignored."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, "SkipChainRecognizer.update")
        docs = [example.predicted for example in examples]
        if not any(map(len, docs)):
            return losses
        self._check_ready(docs)
        set_dropout_rate(self.model, drop)
        batch = self._batch(Tokens(docs), gold_tags(examples, self.scheme), self.skip_edges)
        with self._own_threads():
            factors, backprop = self.model.begin_update(batch)
            loss, d_factors = self.get_loss(examples, factors)
            backprop(d_factors)
        losses[self.name] += loss
        self.cfg.update(trained=True, calibration=None, loopy_confidence=False)
        self._drop_tuning()
        self.seen_names.add(entity for example in examples for entity in example.reference.ents)
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def get_loss(self, examples: Iterable[Example], scores: Factors) -> tuple[float, Factors]:
        """The loss of the model's scores for the examples' inputs, and its gradient."""
        gold = gold_sets(list(examples), self.scheme, scores.unary)
        return self.objective(scores, gold, self.scheme, self.n_threads)

    def finish_update(self, sgd: Optimizer) -> None:
        rate = sgd.learn_rate
        sgd.learn_rate, self._step_scale = rate * self._step_scale, 1.0
        try:
            with self._own_threads():
                if self.max_grad_norm:
                    clip_gradient_norm(self.model, self.max_grad_norm)
                self.model.finish_update(sgd)
        finally:
            sgd.learn_rate = rate

    def scale_next_step(self, scale: float) -> None:
        """Multiply the learning rate of the next step, for callbacks: they have no optimizer."""
        self._step_scale = scale

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """As spaCy's own, but each thread also writes the entities that it found."""
        if self.n_threads == 1:
            yield from super().pipe(stream, batch_size=batch_size)
            return

        def annotate(docs: Sequence[Doc], found: Found) -> None:
            self.set_annotations(docs, self._entities(docs, found))

        for docs in minibatch(stream, batch_size):
            try:
                self._search_ranges(docs, self.skip_edges, annotate)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def predict(self, docs: Iterable[Doc]) -> list[list[Entity]]:
        """Each Doc's new entities. Neither the Docs nor the model change."""
        docs = list(docs)
        return self._entities(docs, self.search(docs))

    def predict_unlinked(self, docs: Iterable[Doc]) -> list[list[Entity]]:
        """What `predict` would give if the Docs had no skip edges."""
        docs = list(docs)
        return self._entities(docs, self.search(docs, no_edges))

    def set_annotations(self, docs: Iterable[Doc], entities: Sequence[Sequence[Entity]]) -> None:
        for doc, found in zip(docs, entities, strict=True):
            write_entities(doc, found, self.overwrite)
            if isinstance(found, CoveredEntities):
                write_cover(doc, found, self.tuning.covers)

    def factor_graph(self, doc: Doc) -> DocGraph:
        """The graph that is decoded: scored, with illegal tags forbidden and presets clamped."""
        return join_graphs(self.graphs(doc), len(self.scheme))

    def graphs(self, doc: Doc) -> Iterator[DocGraph]:
        """`factor_graph` in consecutive parts, whose typed tables are not expanded to dense."""
        for factors in self.factors([doc]):
            yield make_graph(factors, self.scheme, masked=True, clamped=True)

    def factors(self, docs: Sequence[Doc]) -> Iterator[Factors]:
        """The model's scores in prediction, a few windows at a time."""
        self._check_ready(docs, trained=True)
        batch = self.prediction_batch(docs, self.skip_edges)
        parts = predict_in_parts(self.model, batch)
        parts = with_bonuses(parts, self.tuning.hints, batch.tokens, self.scheme)
        while True:
            with self._own_threads():  # but not while the caller has control
                factors = next(parts, None)
            if factors is None:
                return
            yield factors

    def search(self, docs: Sequence[Doc], rule: SkipEdgeRule | None = None) -> Found:
        """The Docs' new entities with their raw evidence."""
        return Found.join(self._search_ranges(docs, rule or self.skip_edges, lambda _, x: x))

    def _search_ranges(
        self, docs: Sequence[Doc], rule: SkipEdgeRule, use: Callable[[Sequence[Doc], Found], Result]
    ) -> list[tuple[int, Result]]:
        """Search a few Docs at a time. Gives each range's start, and what `use` made of it."""
        self._check_ready(docs, trained=True)
        integers = self.precision == "int16" or (self.precision == "auto" and is_typed(self.model))
        engine = self._engine.get(self.model, integers) if self.decoder.is_built_in else None
        loopy = self.cfg["loopy_confidence"]
        search = Search(
            self.model, engine, self.decoder, self.scheme, self.seen_names, loopy, self.tuning
        )
        sizes = np.array([len(doc) for doc in docs])
        ranges = cut(sizes, _MAX_ENGINE_TOKENS if engine else _MAX_MODEL_TOKENS)
        # The engine's threads each take whole batches. Otherwise they share one batch's windows.
        outer, inner = (self.n_threads, 1) if engine and len(ranges) > 1 else (1, self.n_threads)

        def search_range(bounds: tuple[int, int]) -> tuple[int, Result]:
            some = docs[slice(*bounds)]
            return bounds[0], use(some, search(self.prediction_batch(some, rule), inner))

        with nullcontext() if engine else self._own_threads():
            return map_in_turns(search_range, ranges, outer)

    def prediction_batch(self, docs: Sequence[Doc], rule: SkipEdgeRule) -> Batch:
        tokens = Tokens(docs)
        presets = preset_tags(tokens, self.scheme, self.overwrite)
        if np.count_nonzero(tokens.ent_types) and not (self.overwrite or "presets" in self._warned):
            self._warn_once("presets", self.home.advice_on_presets(self, tokens.vocab))
        return self._batch(tokens, presets, rule)

    def _batch(self, tokens: Tokens, known: Known, rule: SkipEdgeRule) -> Batch:
        limit = max_window_edges(self.model)
        batch = make_batch(tokens, known, {SKIP: link(rule, tokens)}, limit)
        if batch.n_dropped:
            self._warn_once(
                "dropped edges",
                f"'{self.name}' labels a Doc with over {limit:,} edges in several windows, and has "
                f"left out {batch.n_dropped:,} skip edges that would have joined two of them. To "
                "choose where a long text is cut, divide it into shorter Docs.",
            )
        return batch

    def _entities(self, docs: Sequence[Doc], found: Found) -> list[list[Entity]]:
        *places, evidence, marginals = found
        confidences = to_probability(evidence, self.cfg["calibration"])
        entities: list[list[Entity]] = [[] for _ in docs]
        labels, columns = self.labels, [column.tolist() for column in (*places, confidences)]
        least = self.tuning.least_confidences
        for position, start, end, label, confidence in zip(*columns, strict=True):
            if confidence >= self.min_confidence and confidence >= least.get(labels[label], 0):
                entities[position].append(Entity(start, end, labels[label], confidence))
        if self.cfg["calibration"] is None:
            self._warn_once(
                "uncalibrated",
                f"'{self.name}' is not calibrated, so ent._.nsr_confidence is not a probability. "
                f"Train it with spacy_nsr.fit, or with the callback {CALIBRATE_CALLBACK} under "
                "[training.before_to_disk], until it finds entities in the development data.",
                UncalibratedWarning,
            )
        if covers := self.tuning.covers:
            return add_covers(entities, covers, marginals, [len(doc) for doc in docs])
        return entities

    def _drop_tuning(self) -> None:
        if self.tuning:
            self.tuning = Tuning()
            warnings.warn(
                f"'{self.name}' has changed, so the name lists, least confidences and cover that "
                "it was tuned to no longer fit and are dropped. Tune it again.",
                stacklevel=3,
            )

    def _own_threads(self) -> AbstractContextManager:
        """Keep PyTorch to `n_threads`. A transformer is large enough to want the host's choice."""
        return limit_library_threads(self.n_threads) if is_all_ours(self.model) else nullcontext()

    def _check_ready(self, docs: Sequence[Doc], trained: bool = False) -> None:
        if heads_shim(self.model).module is None or (trained and not self.is_trained):
            raise ValueError(
                f"'{self.name}' has not been trained. Call spacy_nsr.fit(nlp, train, dev), or run "
                "`spacy-nsr train TRAIN --dev DEV --output DIR`. In a training loop of your own, "
                "call initialize() on the component and then update(). For English there is a "
                "ready-made model: nlp.add_pipe('nsr_ner', config={'pretrained': 'en_nsr'})."
            )
        if self.model.attrs["n_tags"] != len(self.scheme):
            raise ValueError(
                f"The weights of '{self.name}' do not fit its {len(self.labels)} labels. Load its "
                "'cfg' and its 'model' from the same saved pipeline."
            )
        if docs:
            surroundings.check_vectors(self.name, self.cfg["vectors"], docs[0].vocab)

    def _warn_once(
        self, topic: str, message: str | None, kind: type[Warning] = UserWarning
    ) -> None:
        if message and topic not in self._warned:
            self._warned.add(topic)
            warnings.warn(message, kind, stacklevel=2)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return storage.to_bytes(self, list(exclude))

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "SkipChainRecognizer":
        storage.from_bytes(self, data, list(exclude))
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        storage.to_disk(self, Path(path), list(exclude))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "SkipChainRecognizer":
        storage.from_disk(self, Path(path), list(exclude))
        return self


def recognizers(nlp: Language) -> list[SkipChainRecognizer]:
    """The enabled `nsr_ner` components, under whatever names they were added."""
    return [pipe for _, pipe in nlp.pipeline if isinstance(pipe, SkipChainRecognizer)]


def find_recognizer(nlp: Language, name: str | None = None) -> SkipChainRecognizer:
    """The pipeline's one enabled `nsr_ner`, or the one with this name."""
    found = [pipe for pipe in recognizers(nlp) if name in (None, pipe.name)]
    if len(found) == 1:
        return found[0]
    if found:
        names = " and ".join(repr(pipe.name) for pipe in found)
        raise ValueError(f"The pipeline has several nsr_ner, {names}. Disable all but one.")
    disabled = [other for other in nlp.disabled if nlp.get_pipe_meta(other).factory == "nsr_ner"]
    remedy = f"nlp.enable_pipe({disabled[0]!r})" if disabled else 'nlp.add_pipe("nsr_ner")'
    raise ValueError(
        f"The pipeline has no nsr_ner{f' called {name!r}' if name else ''} among its enabled "
        f"components {nlp.pipe_names}. Call {remedy}, or use the ready-made en_nsr."
    )
