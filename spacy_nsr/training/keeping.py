"""Keeping an old model's labels: it adds them to the user's data, so that they are not unlearnt."""

import logging
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..corpus.docs import OUTSIDE, TokenSpan, set_norms
from ..corpus.examples import unlabelled_copy
from ..pipeline.confidence import UncalibratedWarning
from .progress import Progress
from .roles import lacks_weights, recognizer_names, stock_recognizers

logger = logging.getLogger(__name__)

ALL = "all"
_BATCH_DOCS = 16


class Keeper:
    def __init__(self, labels: str | Iterable[str], pipelines: Iterable[Language]) -> None:
        """Each label comes from the first trained recognizer of these pipelines that has it."""
        given = map(str.strip, labels.split(",")) if isinstance(labels, str) else labels
        wanted = [label for label in given if label]
        owners: dict[str, tuple[Language, str]] = {}
        for nlp in pipelines:
            for name in [*recognizer_names(nlp), *stock_recognizers(nlp)]:
                pipe: Any = nlp.get_pipe(name)
                for label in () if lacks_weights(pipe) else pipe.labels:
                    owners.setdefault(label, (nlp, name))
        if wanted and not owners:
            raise ValueError(
                "There is no trained model whose labels could be kept. Give --base or --start-from "
                "(in Python, a pipeline with a trained recognizer, or start_from)."
            )
        self._keeps_all = wanted == [ALL] and ALL not in owners
        if not self._keeps_all and (unknown := [label for label in wanted if label not in owners]):
            raise ValueError(
                f"Cannot keep {unknown[0]!r}: the old model has no such label. Choose from "
                f"{', '.join(sorted(owners))}."
            )
        self._owners = {label: owners[label] for label in (owners if self._keeps_all else wanted)}

    def labels_beside(self, gold: Collection[str]) -> list[str]:
        return sorted(label for label in self._owners if label not in gold)

    def label(
        self, train: list[Example], dev: list[Example], gold: Collection[str], progress: Progress
    ) -> tuple[list[Example], list[Example]]:
        """Copies with the kept entities. In `dev`, the `gold` labels stay as the user gave them."""
        new = self.labels_beside(gold)
        wanted = new if self._keeps_all else sorted(self._owners)
        if not wanted:
            return train, dev
        train, added = self._add(train, wanted, progress)
        listed = ", ".join(f"{label} {added[label]:,}" for label in wanted)
        progress.say(f"Model-labelled in the training data, to be kept: {listed}.")
        if unseen := [label for label in new if not added[label]]:
            logger.warning(
                f"The old model found no {', '.join(unseen)} in the training data, and a label "
                "with no example there may be lost. Add texts that have such entities."
            )
        return train, self._add(dev, new, progress)[0]

    def _add(
        self, examples: list[Example], labels: list[str], progress: Progress
    ) -> tuple[list[Example], Counter[str]]:
        docs, added = [example.reference.copy() for example in examples], Counter[str]()
        for owner in dict.fromkeys(self._owners[label] for label in labels):
            own = {label for label in labels if self._owners[label] == owner}
            guesses = progress.track(predict_entities(*owner, docs), len(docs), "Keeping", "doc")
            for doc, found in zip(docs, guesses, strict=True):
                spans = [Span(doc, *span) for span in found if span.label in own]
                spans = [span for span in spans if all(t.ent_iob == OUTSIDE for t in span)]
                doc.set_ents(spans, default="unmodified")
                added.update(span.label_ for span in spans)
        return [Example(eg.predicted, doc) for eg, doc in zip(examples, docs, strict=True)], added


def predict_entities(nlp: Language, name: str, docs: list[Doc]) -> Iterator[list[TokenSpan]]:
    """What the named recognizer, even a disabled one, finds on each Doc's own tokens."""
    pipe: Any = nlp.get_pipe(name)
    later = nlp.component_names[nlp.component_names.index(name) :]
    skipped = [*later, *recognizer_names(nlp), *stock_recognizers(nlp)]
    for start in range(0, len(docs), _BATCH_DOCS):
        batch = docs[start : start + _BATCH_DOCS]
        inputs = [set_norms(unlabelled_copy(doc, nlp.vocab), nlp) for doc in batch]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UncalibratedWarning)
            outputs = list(pipe.pipe(nlp.pipe(inputs, disable=skipped)))
        for doc, output in zip(batch, outputs, strict=True):
            # By characters, since a component may have merged tokens.
            spans = (doc.char_span(e.start_char, e.end_char, e.label_) for e in output.ents)
            yield [TokenSpan(span.start, span.end, span.label_) for span in spans if span]
