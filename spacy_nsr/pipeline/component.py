"""The trainable pipe: spaCy's contract, over the model, what it has learnt, and a `Tagger`."""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, cast

import srsly
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate

from ..batch import SKIP, Batch, Factors, make_batch
from ..ml.engine import engine_stamp, make_engine
from ..ml.gradients import clip_gradient_norm
from ..ml.model import heads_shim, max_window_edges, own_threads, uses_vectors
from ..ml.vectors import fingerprint, has_vectors
from ..text import Tokens
from . import storage
from .cover import CoveredEntities, write_cover
from .decoders import Decoder
from .entities import Entity, write_entities, write_sentence_starts
from .gold import gold_sets, gold_tags, warn_of_lost_entities
from .graphs import DocGraph, join_graphs
from .labels import check_labels
from .learnt import Learnt
from .objectives import Objective
from .skip_edges import SkipEdgeRule, link, repeats
from .span_groups import as_entities, with_group_as_gold, write_group
from .stock_ner import mark_guesses_before
from .tagger import Tagger, read_tokens

CALIBRATE_CALLBACK = "spacy_nsr.Calibrate.v1"


class UncalibratedWarning(UserWarning):
    """The confidences rank entities, but are not probabilities."""


class SkipChainRecognizer(TrainablePipe):
    """Labels all tokens of a Doc together, with a neural skip-chain CRF.

    Settings are plain attributes, so that the config given at load time decides them. What is
    saved is the model's weights, and `learnt`.
    """

    def __init__(
        self,
        vocab: Vocab,
        model: Model[Batch, Factors],
        name: str,
        *,
        skip_edges: SkipEdgeRule | Literal["auto"] | None,
        objective: Objective,
        decoder: Decoder,
        scorer: Callable | None,
        overwrite: bool,
        keep: Sequence[str] | None,
        spans_key: str | None,
        set_sentences: bool,
        min_confidence: float,
        max_grad_norm: float,
        n_threads: int,
        precision: str,
    ) -> None:
        self.vocab = vocab
        self.model = model
        self.name = name
        self.cfg: dict[str, Any] = {}
        self.skip_edges = repeats() if isinstance(skip_edges, str) else skip_edges
        self.objective = objective
        self.decoder = decoder
        self.scorer = scorer
        self.overwrite = overwrite
        self.keep = keep
        self.spans_key = spans_key
        self.set_sentences = set_sentences
        self.min_confidence = min_confidence
        self.max_grad_norm = max_grad_norm
        self.n_threads = n_threads
        self.precision = precision
        self.learnt = Learnt()
        self.is_pretrained = False
        self._takes_saved_rule = skip_edges == "auto"
        self._host_vocab = vocab  # Another than its own, if a pipeline has sourced it.
        self._held = _Held()
        self._warns_if_uncalibrated = True
        self._step_scale = 1.0

    def __setattr__(self, key: str, value: Any) -> None:
        super().__setattr__(key, value)
        # spaCy never tells a component which pipeline it is in, nor what precedes it. But whenever
        # a pipeline's components change, it sets each one's name.
        if key == "name" and isinstance(nlp := sys._getframe(1).f_locals.get("self"), Language):
            self._host_vocab = nlp.vocab
            mark_guesses_before(self, nlp)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.learnt.labels

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def tags(self) -> tuple[str, ...]:
        """The BIOES tags, in the order in which factor tables index them."""
        return self.learnt.scheme.names

    @property
    def is_trained(self) -> bool:
        return self.learnt.is_trained

    @property
    def tagger(self) -> Tagger:
        """For the present weights, `learnt` and settings. It is made anew when one has changed."""
        settings: dict[str, Any] = {
            "learnt": self.learnt,
            "vocabs": self._vocabs,
            "skip_edges": self.skip_edges,
            "decoder": self.decoder,
            "overwrite": self.overwrite,
            "has_presets": not self.spans_key,
            "min_confidence": self.min_confidence,
            "n_threads": self.n_threads,
        }
        held, stamp = self._held, engine_stamp(self.model, self.precision)
        if held.tagger and held.stamp == stamp and held.settings == settings:
            return held.tagger
        self._check_ready(trained=True)
        if held.tagger and held.stamp == stamp:
            engine = held.tagger.engine
        else:
            engine = make_engine(self.model, self.precision)
        tagger = Tagger(self.model, engine, **settings)
        self._held = _Held(tagger, stamp, settings)
        return tagger

    def predict(self, docs: Iterable[Doc]) -> list[list[Entity]]:
        """Each Doc's new entities. Neither the Docs nor the model change."""
        entities = self.tagger(list(docs))
        if self.learnt.calibration is None and self._warns_if_uncalibrated:
            self._warns_if_uncalibrated = False
            warnings.warn(
                f"'{self.name}' is not calibrated, so ent._.nsr_confidence is not a probability. "
                f"Train it with spacy_nsr.fit, or with the callback {CALIBRATE_CALLBACK} under "
                "[training.before_to_disk], until it finds entities in the development data.",
                UncalibratedWarning,
                stacklevel=1,
            )
        return entities

    def set_annotations(self, docs: Iterable[Doc], entities: Sequence[Sequence[Entity]]) -> None:
        for doc, found in zip(docs, entities, strict=True):
            if self.spans_key:
                write_group(doc, self.spans_key, found)
            else:
                write_entities(doc, found, self._outdates, self.overwrite)
            if isinstance(found, CoveredEntities):
                write_cover(doc, found, self.learnt.tuning.covers)
            if self.set_sentences:
                write_sentence_starts(doc, read_tokens([doc], self.model, self._vocabs).starts)

    def _outdates(self, label: str) -> bool:
        """Whether an earlier model's guesses with this label give way to this one's word."""
        return label in self.labels if self.keep is None else label not in self.keep

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """With `spans_key` they are called spans_KEY, and also ents if nothing sets those."""
        if not (key := self.spans_key):
            return super().score(examples, **kwargs)
        examples = list(examples)
        views = [Example(as_entities(eg.x, key), as_entities(eg.y, key)) for eg in examples]
        scores = super().score(views, **kwargs)
        named = {name.replace("ents", f"spans_{key}", 1): value for name, value in scores.items()}
        return named if any(eg.x.has_annotation("ENT_IOB") for eg in examples) else scores | named

    def factor_graph(self, doc: Doc) -> DocGraph:
        """The graph that is decoded: scored, with illegal tags forbidden and presets clamped."""
        return join_graphs(self.tagger.graphs(doc), len(self.tags))

    def add_label(self, label: str) -> int:
        """Add a label, also to a trained model, which finds the same entities until trained."""
        return self.add_labels([label])

    def add_labels(self, labels: Iterable[str]) -> int:
        """Add all of these labels or, if one is refused, none. Returns how many were new."""
        merged = check_labels([*self.labels, *labels], self.model)
        if new := merged[len(self.labels) :]:
            learnt = self.learnt.with_labels(merged)
            self.set_output(len(learnt.scheme))
            self.learnt = learnt
        for label in new:
            self.vocab.strings.add(label)
        return len(new)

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
        if (key := self.spans_key) and not any(key in eg.reference.spans for eg in examples):
            raise ValueError(
                f"'{self.name}' learns from doc.spans[{key!r}], which no training Doc has. Put "
                "its entities there, or train with spacy_nsr.fit, which also takes doc.ents."
            )
        examples = with_group_as_gold(examples, key)
        seen = {ent.label_ for example in examples for ent in example.reference.ents}
        self.add_labels([*(labels or []), *sorted(seen)])
        warn_of_lost_entities(examples)
        if not self.is_pretrained:
            vocab = self._host_vocab
            docs = [example.predicted for example in examples if len(example.predicted)]
            docs = Tokens(docs or [Doc(vocab, words=["word"])], vocab).local_docs
            with own_threads(self.model, self.n_threads):
                self.model.initialize(X=cast(Any, docs))
            vectors = fingerprint(vocab) if uses_vectors(self.model, nlp) else None
            self.learnt = self.learnt.with_new_weights(vectors)
        callback = nlp.config["training"].get("before_to_disk") if nlp else None
        if isinstance(callback, dict) and callback.get("@callbacks") == CALIBRATE_CALLBACK:
            self._warns_if_uncalibrated = False  # Each save will calibrate it.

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
        given, examples = examples, with_group_as_gold(examples, self.spans_key)
        docs = [example.predicted for example in examples]
        if not any(map(len, docs)):
            return losses
        self._check_ready()
        set_dropout_rate(self.model, drop)
        tokens = read_tokens(docs, self.model, self._vocabs, self.learnt.vectors)
        gold, links = gold_tags(examples, self.learnt.scheme), link(self.skip_edges, tokens)
        batch = make_batch(tokens, gold, {SKIP: links}, max_window_edges(self.model))
        with own_threads(self.model, self.n_threads):
            factors, backprop = self.model.begin_update(batch)
            loss, d_factors = self.get_loss(given, factors)
            backprop(d_factors)
        losses[self.name] += loss
        self.learnt = self.learnt.with_update(ent for eg in examples for ent in eg.reference.ents)
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def get_loss(self, examples: Iterable[Example], scores: Factors) -> tuple[float, Factors]:
        """The loss of the model's scores for the examples' inputs, and its gradient."""
        examples = with_group_as_gold(list(examples), self.spans_key)
        gold = gold_sets(examples, self.learnt.scheme, scores.unary)
        return self.objective(scores, gold, self.learnt.scheme, self.n_threads)

    def finish_update(self, sgd: Optimizer) -> None:
        rate = sgd.learn_rate
        sgd.learn_rate, self._step_scale = rate * self._step_scale, 1.0
        try:
            with own_threads(self.model, self.n_threads):
                if self.max_grad_norm:
                    clip_gradient_norm(self.model, self.max_grad_norm)
                self.model.finish_update(sgd)
        finally:
            sgd.learn_rate = rate
        self.learnt = self.learnt.with_changed_weights()

    def scale_next_step(self, scale: float) -> None:
        """Multiply the learning rate of the next step, for callbacks: they have no optimizer."""
        self._step_scale = scale

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        exclude = list(exclude)
        files = storage.dump(self.model, self.learnt, self.skip_edges, exclude)
        if "vocab" not in exclude:
            files["vocab"] = self.vocab.to_bytes(exclude=exclude)
        return srsly.msgpack_dumps(files)

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "SkipChainRecognizer":
        exclude, place = list(exclude), f"the bytes of '{self.name}'"
        with storage.reading(place):
            files = dict(srsly.msgpack_loads(data))
        if "vocab" in files and "vocab" not in exclude:
            self.vocab.from_bytes(files["vocab"], exclude=exclude)
        return self._load(files.__getitem__, place, exclude)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        exclude = list(exclude)
        storage.write(Path(path), storage.dump(self.model, self.learnt, self.skip_edges, exclude))
        if "vocab" not in exclude:
            self.vocab.to_disk(Path(path, "vocab"), exclude=exclude)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "SkipChainRecognizer":
        exclude = list(exclude)
        if "vocab" not in exclude and Path(path, "vocab").exists():
            self.vocab.from_disk(Path(path, "vocab"), exclude=exclude)
        return self._load(lambda name: Path(path, name).read_bytes(), str(path), exclude)

    def _load(
        self, read: Callable[[str], bytes], place: str, exclude: list[str]
    ) -> "SkipChainRecognizer":
        saved = storage.Saved(read, place, self.model, exclude)
        if "cfg" not in exclude:
            self.skip_edges = saved.link_rule if self._takes_saved_rule else self.skip_edges
            self.learnt = saved.learnt
        if "model" not in exclude:
            if "cfg" in exclude and heads_shim(self.model).has_weights:
                self.learnt = self.learnt.with_changed_weights()
            saved.load_weights(self.model)
        if not heads_shim(self.model).has_weights:
            self.set_output(len(self.tags))
        if self.learnt.vectors:  # The table's hash is kept, so the first Doc need not wait for it.
            has_vectors(self.vocab, self.learnt.vectors)
        return self

    @property
    def _vocabs(self) -> tuple[Vocab, Vocab]:
        return self.vocab, self._host_vocab

    def _check_ready(self, trained: bool = False) -> None:
        if not heads_shim(self.model).has_weights or (trained and not self.is_trained):
            raise ValueError(
                f"'{self.name}' has not been trained. Call spacy_nsr.fit(nlp, train, dev), or run "
                "`spacy-nsr train TRAIN --dev DEV --output DIR`. In a training loop of your own, "
                "call initialize() on the component and then update(). Or take a ready-made "
                "model, en_nsr or xx_nsr: nlp.add_pipe('nsr_ner', config={'pretrained': 'en_nsr'})."
            )
        if self.model.attrs["n_tags"] != len(self.tags):
            raise ValueError(
                f"The weights of '{self.name}' do not fit its {len(self.labels)} labels. Load its "
                "'cfg' and its 'model' from the same saved pipeline."
            )


@dataclass(frozen=True)
class _Held:
    """A Tagger, and what it was made from. A copy or a pickle is empty."""

    tagger: Tagger | None = None
    stamp: tuple = ()
    settings: dict[str, Any] | None = None

    def __reduce__(self) -> tuple[type, tuple]:
        return _Held, ()
