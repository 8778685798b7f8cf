"""Keeping an old model's labels: it adds them to the user's data, so that they are not unlearnt."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..arrays import IOB_OUTSIDE
from ..corpus.docs import TokenSpan, set_norms
from ..corpus.errors import printable
from ..corpus.examples import unlabelled_copy
from ..evaluation.labels import split_labels
from ..progress import say, with_progress
from .data import entity_labels
from .development import uncalibrated
from .roles import lacks_weights, recognizer_names, stock_recognizers

logger = logging.getLogger(__name__)

ALL = "all"
_BATCH_DOCS = 16


class KeptLabels:
    def __init__(self, labels: str | Iterable[str], pipelines: Iterable[Language]) -> None:
        """Each label comes from the first trained recognizer of these pipelines that has it."""
        owners: dict[str, tuple[Language, str]] = {}
        for nlp in pipelines:
            for name in [*recognizer_names(nlp), *stock_recognizers(nlp)]:
                pipe: Any = nlp.get_pipe(name)
                for label in () if lacks_weights(pipe) else pipe.labels:
                    owners.setdefault(label, (nlp, name))
        wanted = split_labels([labels] if isinstance(labels, str) else list(labels), known=owners)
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

    def __bool__(self) -> bool:
        return bool(self._owners)

    def add_to(
        self, train: list[Example], dev: list[Example]
    ) -> tuple[list[str], list[Example], list[Example]]:
        """The kept labels that the data lacks, and copies of the data with the kept entities.

        In `dev`, the labels that the data has stay as the user gave them.
        """
        new = sorted(set(self._owners) - set(entity_labels([*train, *dev])))
        wanted = new if self._keeps_all else sorted(self._owners)
        if not wanted:
            return new, train, dev
        train, added = self._add(train, wanted)
        listed = ", ".join(f"{printable(label)} {added[label]:,}" for label in wanted)
        say(f"Model-labelled in the training data, to be kept: {listed}.")
        if unseen := [label for label in new if not added[label]]:
            logger.warning(
                f"The old model found no {', '.join(unseen)} in the training data, and a label "
                "with no example there may be lost. Add texts that have such entities."
            )
        return new, train, self._add(dev, new)[0]

    def _add(
        self, examples: list[Example], labels: list[str]
    ) -> tuple[list[Example], Counter[str]]:
        docs, added = [example.reference.copy() for example in examples], Counter[str]()
        for owner in dict.fromkeys(self._owners[label] for label in labels):
            own = {label for label in labels if self._owners[label] == owner}
            guesses = with_progress(predict_entities(*owner, docs), "Keeping", len(docs))
            for doc, found in zip(docs, guesses, strict=True):
                spans = [Span(doc, *span) for span in found if span.label in own]
                spans = [span for span in spans if all(t.ent_iob == IOB_OUTSIDE for t in span)]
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
        with uncalibrated():
            outputs = list(pipe.pipe(nlp.pipe(inputs, disable=skipped)))
        for doc, output in zip(batch, outputs, strict=True):
            # By characters, since a component may have merged tokens.
            spans = (doc.char_span(e.start_char, e.end_char, e.label_) for e in output.ents)
            yield [TokenSpan(span.start, span.end, span.label_) for span in spans if span]
