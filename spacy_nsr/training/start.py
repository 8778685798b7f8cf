"""Starting from another pipeline's recognizer, to learn other labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
from spacy import util
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..config import component_defaults
from ..corpus.docs import TokenSpan, set_norms
from ..corpus.errors import printable
from ..corpus.examples import unlabelled_copy
from ..ml.model import fine_probabilities, heads_shim, own_threads, relabel_output
from ..ml.vectors import fingerprint, has_vectors
from ..pipeline import SkipChainRecognizer, recognizers
from ..pipeline.labels import check_labels
from ..pipeline.learnt import Tuning
from ..progress import say
from .roles import (
    FACTORY,
    lacks_weights,
    listeners,
    recognizer_names,
    replace_recognizer,
    stock_recognizers,
    with_own_encoder,
)

_MATCHING_TOKENS = 30_000  # enough to see which of the old labels each new one is like
_BATCH_DOCS = 16
_LEAST_LIKENESS = 0.25  # as a share of the new label's entities


class Start:
    """The trained `nsr_ner` of `source` as the start of `name` in `nlp`. It stays as it is."""

    def __init__(self, source: Language, nlp: Language, name: str) -> None:
        names = recognizer_names(source)
        if not names:
            raise ValueError(
                f"The pipeline to start from has no {FACTORY}, only {source.component_names}. "
                "To train inside it use --base, and to learn from its labels --teacher."
            )
        self.name = name if name in names else names[-1]
        self.source, self.nlp = source, with_own_encoder(source, self.name)
        self.pipe = cast(Any, self.nlp.get_pipe(self.name))
        if lacks_weights(self.pipe):
            raise ValueError(
                f"'{self.name}' of the pipeline to start from has not been trained. Give a trained "
                "pipeline, such as en_nsr."
            )
        target = nlp.get_pipe(name)
        if not isinstance(target, SkipChainRecognizer) or listeners(target):
            raise ValueError(
                f"'{name}' cannot take the start's model, as it is not an {FACTORY} with an "
                "encoder of its own. Use the default config: the start brings the encoder."
            )
        needed = self.pipe.learnt.vectors
        if needed and nlp.vocab.vectors.size and not has_vectors(nlp.vocab, needed):
            raise ValueError(
                f"The pipeline to start from needs its own vectors ({needed}), but this one has "
                f"others ({fingerprint(nlp.vocab)}). Leave out --vectors, and use a base that has "
                "the same vectors or none."
            )

    def lend_vectors(self, nlp: Language) -> None:
        """Copy the start's vectors, if it reads any, into a pipeline that has none."""
        if nlp.vocab.vectors.size or not self.pipe.learnt.vectors:
            return
        source, vectors = self.nlp.vocab, nlp.vocab.vectors
        vectors.from_bytes(source.vectors.to_bytes(exclude=["strings"]), exclude=["strings"])
        vectors.name = source.vectors.name
        for key in vectors.key2row:
            if key in source.strings:
                nlp.vocab.strings.add(source.strings[key])
        for lexeme in nlp.vocab:
            lexeme.rank = vectors.key2row.get(lexeme.orth, util.OOV_RANK)
        origin = self.nlp.config.interpolate()["initialize"]["vectors"]
        nlp.config["paths"]["vectors"] = str(self.nlp.path) if self.nlp.path else origin
        nlp.config["initialize"]["vectors"] = "${paths.vectors}"

    def hand_over(
        self,
        nlp: Language,
        name: str,
        labels: Sequence[str],
        kept: Sequence[str],
        examples: list[Example],
    ) -> None:
        """Replace the named component by one with this model, for `labels`."""
        labels = check_labels(labels, self.pipe.model)
        old = {*self.pipe.labels, *(self.pipe.keep or ())}
        if dropped := printable(", ".join(sorted(old - {*labels, *kept}))):
            say(f"Dropping the labels that --keep does not name: {dropped}.")
        likeness = self._likeness(labels, examples)
        take_architecture(nlp, name, self.nlp.config.interpolate()["components"][self.name])
        pipe: Any = nlp.get_pipe(name)
        pipe.from_bytes(self.pipe.to_bytes(exclude=["vocab"]))
        _relabel(pipe, labels, likeness)

    def _likeness(self, labels: Sequence[str], examples: list[Example]) -> np.ndarray:
        """[new, old]: the share of each old label's weights in each new label's.

        A label that stays is itself. Another is what the start most often calls its entities, so
        that PER begins as PERSON. One that is like none of them is the mean of all. If the start
        has fine types, there is a column for each of those too, and they take that mean's place.
        """
        old, guesses = self.pipe.labels, defaultdict[str, Counter[str | None]](Counter)
        n_tokens = sum(len(example.reference) for example in examples)
        docs = [example.reference for example in examples[:: 1 + n_tokens // _MATCHING_TOKENS]]
        for doc, found in zip(docs, _predict(self.nlp, self.name, docs), strict=True):
            theirs = {(start, end): label for start, end, label in found}
            for ent in doc.ents:
                guesses[ent.label_][theirs.get((ent.start, ent.end))] += 1
        likeness = np.full((len(labels), len(old)), 1 / len(old), dtype=np.float32)
        for row, label in zip(likeness, labels, strict=True):
            counts = guesses[label]
            likest = label if label in old else max(old, key=counts.__getitem__)
            if label in old or counts[likest] > _LEAST_LIKENESS * counts.total():
                row[:] = [other == likest for other in old]
        if not heads_shim(self.pipe.model).cfg.get("n_fine_types"):
            return likeness
        fine = self._fine_likeness(labels, docs)
        # Labels that are like the same old one begin apart, each halfway to its fine types.
        is_like = likeness == 1
        rivals = is_like @ is_like.sum(axis=0)
        shares = (np.select([rivals == 0, rivals > 1], [1.0, 0.5]) * fine.any(axis=1))[:, None]
        return np.hstack([likeness * (1 - shares), fine * shares], dtype=np.float32)

    def _fine_likeness(self, labels: Sequence[str], docs: list[Doc]) -> np.ndarray:
        """[new, fine]: which fine types the start gives each label's words. Rows sum to 1 or 0."""
        model = self.pipe.model
        totals = np.zeros((len(labels), heads_shim(model).cfg["n_fine_types"]))
        for batch in util.minibatch((doc for doc in docs if doc.ents), _BATCH_DOCS):
            inputs = self.pipe.tagger.batch([unlabelled_copy(doc, self.nlp.vocab) for doc in batch])
            with own_threads(model, self.pipe.n_threads):
                probabilities = fine_probabilities(model, inputs)
            for doc, offset in zip(batch, inputs.tokens.offsets, strict=False):
                for ent in doc.ents:
                    words = probabilities[offset + ent.start : offset + ent.end]
                    totals[labels.index(ent.label_)] += words.mean(axis=0)
        totals **= 2  # so that the likeliest count the most
        return totals / totals.sum(axis=1, keepdims=True).clip(min=1e-12)


def take_architecture(nlp: Language, name: str, theirs: Mapping[str, Any]) -> None:
    """Replace the named component by an untrained one with the model of the settings `theirs`."""
    settings = {"model": theirs["model"], "pretrained": None}
    # The heads have learnt to score the edges of their own rule. A rule of the user's wins.
    is_default = nlp.get_pipe_config(name)["skip_edges"] in (
        "auto",
        component_defaults()["skip_edges"],
    )
    if is_default and theirs["skip_edges"]:
        settings["skip_edges"] = theirs["skip_edges"]
    replace_recognizer(nlp, name, settings)


def ignores_vectors(nlp: Language) -> bool:
    """Whether it has a trained recognizer, and none that was trained with the Vocab's vectors."""
    trained = [pipe for pipe in recognizers(nlp) if pipe.is_trained]
    return bool(trained) and not any(pipe.learnt.vectors for pipe in trained)


def drop_other_labels(pipe: Any, labels: Sequence[str]) -> None:
    """Leave a trained recognizer the weights of these labels alone."""
    staying = [label for label in pipe.labels if label in labels] or list(labels[:1])
    likeness = np.array([[old == new for old in pipe.labels] for new in staying], dtype=np.float32)
    likeness[~likeness.any(axis=1)] = 1 / len(pipe.labels)
    _relabel(pipe, staying, likeness)


def _relabel(pipe: Any, labels: Sequence[str], likeness: np.ndarray) -> None:
    relabel_output(pipe.model, likeness)
    pipe.learnt = pipe.learnt.with_tuning(Tuning()).with_labels(labels)


def _predict(nlp: Language, name: str, docs: list[Doc]) -> Iterator[list[TokenSpan]]:
    """What the named recognizer, even a disabled one, finds on each Doc's own tokens."""
    pipe: Any = nlp.get_pipe(name)
    later = nlp.component_names[nlp.component_names.index(name) :]
    skipped = [*later, *recognizer_names(nlp), *stock_recognizers(nlp)]
    for batch in util.minibatch(docs, _BATCH_DOCS):
        inputs = [set_norms(unlabelled_copy(doc, nlp.vocab), nlp) for doc in batch]
        outputs = list(nlp.pipe(inputs, disable=skipped))
        for doc, output, found in zip(batch, outputs, pipe.tagger(outputs), strict=True):
            # By characters, since a component may have merged tokens.
            theirs = (Span(output, start, end, label) for start, end, label, _ in found)
            spans = (doc.char_span(e.start_char, e.end_char, e.label_) for e in theirs)
            yield [TokenSpan(span.start, span.end, span.label_) for span in spans if span]
