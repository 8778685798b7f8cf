"""Starting from another pipeline's recognizer, to learn other labels."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from spacy import util
from spacy.language import Language
from spacy.training import Example

from ..config import component_defaults
from ..corpus.errors import printable
from ..ml.model import relabel_output
from ..ml.vectors import fingerprint, has_vectors
from ..pipeline import SkipChainRecognizer, recognizers
from ..pipeline.labels import check_labels
from ..pipeline.learnt import Tuning
from ..progress import say
from .keeping import predict_entities
from .roles import (
    FACTORY,
    encoders_of,
    lacks_weights,
    listeners,
    recognizer_names,
    replace_recognizer,
)

_MATCHING_TOKENS = 30_000  # enough to see which of the old labels each new one is like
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
        self.nlp = _with_own_encoder(source, self.name)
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
        self, nlp: Language, name: str, labels: Sequence[str], examples: list[Example]
    ) -> None:
        """Replace the named component by one with this model, for `labels`."""
        labels = check_labels(labels, self.pipe.model)
        if dropped := printable(", ".join(sorted(set(self.pipe.labels) - set(labels)))):
            say(f"Dropping the labels that --keep does not name: {dropped}.")
        likeness = self._likeness(labels, examples)
        take_architecture(nlp, name, self.nlp.config.interpolate()["components"][self.name])
        pipe: Any = nlp.get_pipe(name)
        pipe.from_bytes(self.pipe.to_bytes(exclude=["vocab"]))
        relabel_output(pipe.model, likeness)
        pipe.learnt = pipe.learnt.with_tuning(Tuning()).with_labels(labels)

    def _likeness(self, labels: Sequence[str], examples: list[Example]) -> np.ndarray:
        """[new, old]: the share of each old label's weights in each new label's.

        A label that stays is itself. Another is what the start most often calls its entities, so
        that PER begins as PERSON. One that is like none of the old labels is the mean of all.
        """
        old, guesses = self.pipe.labels, defaultdict[str, Counter[str | None]](Counter)
        n_tokens = sum(len(example.reference) for example in examples)
        docs = [example.reference for example in examples[:: 1 + n_tokens // _MATCHING_TOKENS]]
        for doc, found in zip(docs, predict_entities(self.nlp, self.name, docs), strict=True):
            theirs = {(start, end): label for start, end, label in found}
            for ent in doc.ents:
                guesses[ent.label_][theirs.get((ent.start, ent.end))] += 1
        likeness = np.full((len(labels), len(old)), 1 / len(old), dtype=np.float32)
        for row, label in zip(likeness, labels, strict=True):
            counts = guesses[label]
            likest = label if label in old else max(old, key=counts.__getitem__)
            if label in old or counts[likest] > _LEAST_LIKENESS * counts.total():
                row[:] = [other == likest for other in old]
        return likeness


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


def _with_own_encoder(source: Language, name: str) -> Language:
    """The pipeline or, if the component listens, a copy in which it holds that encoder itself."""
    if not listeners(source.get_pipe(name)):
        return source
    copy = util.load_model_from_config(source.config, vocab=source.vocab)
    copy.from_bytes(source.to_bytes(exclude=["vocab"]), exclude=["vocab"])
    copy.replace_listeners(encoders_of(copy, name)[-1], name, ["model.tok2vec"])
    return copy
