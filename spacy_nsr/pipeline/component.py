"""The trainable pipe: it connects Docs, the model, the objective and the decoder."""

import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import srsly
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate
from thinc.types import Floats2d

from ..crf import map_threads
from ..ml.gradients import clip_gradient_norm
from ..ml.model import Tables, heads_shim
from ..segments import cut
from ..settings import check_bool, check_int, check_number, refuse
from . import storage, surroundings
from .confidence import UncalibratedWarning, to_probability
from .decoders import Decoder
from .entities import Entity, preset_tags, write_entities
from .gold import gold_tags, warn_of_lost_entities
from .objectives import ChainLikelihood, Objective
from .search import Found, search_window
from .seen_names import SeenNames
from .skip_edges import SkipEdgeRule, checked_edges, no_edges
from .tags import UNKNOWN, tag_names
from .windows import (
    DocGraph,
    Known,
    Window,
    group_windows,
    join_graphs,
    joined_edges,
    make_windows,
    split_tables,
)

CALIBRATE_CALLBACK = "spacy_nsr.Calibrate.v1"

# Tokens encoded together in prediction, however large the pipeline's batches are.
_MAX_BATCH_TOKENS = 16384


class SkipChainRecognizer(TrainablePipe):
    """Labels all tokens of a Doc together, with a neural skip-chain CRF.

    Settings are plain attributes, so that the config given at load time decides them. `cfg` and
    `seen_names` hold only what training found out, and are saved.
    """

    def __init__(
        self,
        vocab: Vocab,
        model: Model[list[Doc], list[Floats2d]],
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
    ) -> None:
        if not isinstance(model, Model) or "heads" not in model.ref_names:
            refuse("model", getattr(model, "name", model), "a spacy_nsr.SkipChain.v1")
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
        self.cfg: dict[str, Any] = {
            "labels": [],
            "trained": False,
            "calibration": None,
            "vectors": None,
        }
        self.seen_names = SeenNames()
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
    def tags(self) -> tuple[str, ...]:
        """The BIOES tags, in the order in which factor tables index them."""
        return tag_names(self.labels)

    @property
    def is_trained(self) -> bool:
        return self.cfg["trained"]

    def add_label(self, label: str) -> int:
        """Add a label, also to a trained model, which finds the same entities until trained."""
        if not isinstance(label, str) or not label:
            raise ValueError(f"A label must be a string that is not empty, but got {label!r}.")
        if label in self.labels:
            return 0
        self.cfg["labels"].append(label)
        self.cfg["calibration"] = None  # the new tags take a share of every marginal
        self.vocab.strings.add(label)
        self.set_output(len(self.tags))
        return 1

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        """Draw new weights, for `labels` and those in the examples."""
        validate_get_examples(get_examples, "SkipChainRecognizer.initialize")
        examples = list(get_examples())
        seen = {ent.label_ for example in examples for ent in example.reference.ents}
        for label in [*(labels or []), *sorted(seen)]:
            self.add_label(label)
        warn_of_lost_entities(examples)
        docs = [example.predicted for example in examples if len(example.predicted)]
        self.model.initialize(X=docs or [Doc(self.vocab, words=["word"])])
        vectors = surroundings.vectors_fingerprint(docs[0].vocab if docs else self.vocab)
        needed = surroundings.uses_vectors(self.model, nlp)
        self.cfg.update(trained=False, calibration=None, vectors=vectors if needed else None)
        self.seen_names = SeenNames()
        callback = nlp.config["training"].get("before_to_disk") if nlp else None
        if isinstance(callback, dict) and callback.get("@callbacks") == CALIBRATE_CALLBACK:
            self._warned.add("uncalibrated")  # every model that this training saves will be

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
        gold = [gold_tags(example, self.labels) for example in examples]
        states, backprop_encoder = self.model.begin_update(docs)
        d_states = []
        for group, tables, backprop in self._score(docs, gold, self.skip_edges, states, True):
            jobs = [(*pair, random.getrandbits(63)) for pair in split_tables(group, tables)]
            results = map_threads(lambda job: self.objective(*job), jobs, self.n_threads)
            losses[self.name] += sum(loss for loss, _ in results)
            gradients = zip(*(d_tables for _, d_tables in results), strict=True)
            d_states.append(backprop(Tables(*map(np.concatenate, gradients))))
        xp = self.model.ops.xp
        d_docs = xp.split(xp.concatenate(d_states), np.cumsum([len(d) for d in docs])[:-1].tolist())
        backprop_encoder([d.reshape(rows.shape) for d, rows in zip(d_docs, states, strict=True)])
        self.cfg.update(trained=True, calibration=None)
        self.seen_names.add(entity for example in examples for entity in example.reference.ents)
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        if self.max_grad_norm:
            clip_gradient_norm(self.model, self.max_grad_norm)
        rate = sgd.learn_rate
        sgd.learn_rate, self._step_scale = rate * self._step_scale, 1.0
        try:
            self.model.finish_update(sgd)
        finally:
            sgd.learn_rate = rate

    def scale_next_step(self, scale: float) -> None:
        """Multiply the learning rate of the next step, for callbacks: they have no optimizer."""
        self._step_scale = scale

    def predict(self, docs: Iterable[Doc]) -> list[list[Entity]]:
        """Each Doc's new entities. Neither the Docs nor the model change."""
        return self._predict(list(docs), self.skip_edges)

    def predict_unlinked(self, docs: Iterable[Doc]) -> list[list[Entity]]:
        """What `predict` would give if the Docs had no skip edges."""
        return self._predict(list(docs), no_edges)

    def set_annotations(self, docs: Iterable[Doc], entities: Sequence[Sequence[Entity]]) -> None:
        for doc, found in zip(docs, entities, strict=True):
            write_entities(doc, found, self.overwrite)

    def factor_graph(self, doc: Doc) -> DocGraph:
        """The graph that is decoded: scored, with illegal tags forbidden and presets clamped."""
        groups = self._score_for_prediction([doc], self.skip_edges)
        graphs = [
            window.graph(tables, masked=True, clamped=True)
            for _, group in groups
            for window, tables in group
        ]
        return join_graphs(graphs, len(self.tags))

    def search(
        self, docs: Sequence[Doc], rule: SkipEdgeRule | None = None
    ) -> Iterator[tuple[int, Found]]:
        """For each window, its Doc's position and its entities with their raw evidence."""
        search = partial(search_window, self.decoder, self.seen_names, self.labels)
        for first, group in self._score_for_prediction(docs, rule or self.skip_edges):
            jobs = [(docs[first + window.doc], window, tables) for window, tables in group]
            found = map_threads(lambda job: search(*job), jobs, self.n_threads)
            yield from zip((first + window.doc for window, _ in group), found, strict=True)

    def _predict(self, docs: list[Doc], rule: SkipEdgeRule) -> list[list[Entity]]:
        entities: list[list[Entity]] = [[] for _ in docs]
        labels = self.labels
        for position, found in self.search(docs, rule):
            confidences = to_probability(found.evidence, self.cfg["calibration"]).tolist()
            entities[position] += [
                Entity(start, end, labels[label], confidence)
                for (start, end, label), confidence in zip(found.spans, confidences, strict=True)
                if confidence >= self.min_confidence
            ]
        if self.cfg["calibration"] is None and "uncalibrated" not in self._warned:
            self._warned.add("uncalibrated")
            warnings.warn(
                f"'{self.name}' is not calibrated, so ent._.nsr_confidence is not a probability. "
                f"Train it with spacy_nsr.fit, or with the callback {CALIBRATE_CALLBACK} under "
                "[training.before_to_disk], until it finds entities in the development data.",
                UncalibratedWarning,
                stacklevel=3,
            )
        return entities

    def _score_for_prediction(
        self, docs: Sequence[Doc], rule: SkipEdgeRule
    ) -> Iterator[tuple[int, list[tuple[Window, Tables]]]]:
        """Groups of scored windows, each with the position from which they count their Docs."""
        self._check_ready(docs, trained=True)
        for first, last in cut(np.array([len(doc) for doc in docs]), _MAX_BATCH_TOKENS):
            batch = list(docs[first:last])
            if any(map(len, batch)):
                presets = [preset_tags(doc, self.labels, self.overwrite) for doc in batch]
                self._warn_of_stock_ner(presets)
                for group, tables, _ in self._score(batch, presets, rule):
                    yield first, list(split_tables(group, tables))

    def _score(
        self,
        docs: list[Doc],
        known: list[Known],
        rule: SkipEdgeRule,
        states: list[Floats2d] | None = None,
        is_train: bool = False,
    ) -> Iterator[tuple[list[Window], Tables, Callable]]:
        """Run the heads over the Docs, a few windows at a time and in order."""
        n_tags = 1 + 4 * len(self.labels)
        windows = [
            window
            for position, doc in enumerate(docs)
            for window in make_windows(
                doc, position, known[position], checked_edges(rule, doc), n_tags
            )
        ]
        states = self.model.predict(docs) if states is None else states
        surroundings.check_states(self.name, self.model, docs, states)
        for group in group_windows(windows, n_tags):
            rows = [states[w.doc][w.start : w.start + len(w)] for w in group]
            inputs = self.model.ops.xp.concatenate(rows), *joined_edges(group)
            yield group, *self.model.layers[1](inputs, is_train)

    def _check_ready(self, docs: Sequence[Doc], trained: bool = False) -> None:
        if heads_shim(self.model).module is None or (trained and not self.is_trained):
            raise ValueError(
                f"'{self.name}' has not been trained. Call spacy_nsr.fit(nlp, train, dev), or run "
                "`spacy-nsr train TRAIN --dev DEV --output DIR`. In a training loop of your own, "
                "call initialize() on the component and then update()."
            )
        if docs:
            surroundings.check_vectors(self.name, self.cfg["vectors"], docs[0].vocab)

    def _warn_of_stock_ner(self, presets: list[Known]) -> None:
        if self.overwrite or "stock ner" in self._warned:
            return
        has_presets = any(np.count_nonzero(p.closed | (p.tags != UNKNOWN)) for p in presets)
        if has_presets and (ner := surroundings.stock_ner_before(self)):
            self._warned.add("stock ner")
            warnings.warn(
                f"'{self.name}' runs after '{ner}' and keeps all of its guesses. Call "
                f"nlp.disable_pipe('{ner}'), or set overwrite = true for '{self.name}'.",
                stacklevel=2,
            )

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        files = storage.dump(self.cfg, self.seen_names, self.model)
        if "vocab" not in exclude:
            files["vocab"] = self.vocab.to_bytes(exclude=exclude)
        return srsly.msgpack_dumps(files)

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "SkipChainRecognizer":
        place = f"the bytes of '{self.name}'"
        with storage.reading(place):
            files = dict(srsly.msgpack_loads(data))
        if "vocab" in files and "vocab" not in exclude:
            self.vocab.from_bytes(files["vocab"], exclude=exclude)
        self.cfg, self.seen_names = storage.load(files.__getitem__, place, self.model)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        folder = Path(path)
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in storage.dump(self.cfg, self.seen_names, self.model).items():
            (folder / name).write_bytes(data)
        if "vocab" not in exclude:
            self.vocab.to_disk(folder / "vocab", exclude=exclude)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "SkipChainRecognizer":
        folder = Path(path)
        if "vocab" not in exclude and (folder / "vocab").exists():
            self.vocab.from_disk(folder / "vocab", exclude=exclude)
        self.cfg, self.seen_names = storage.load(
            lambda name: (folder / name).read_bytes(), str(path), self.model
        )
        return self
