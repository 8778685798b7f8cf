"""Everything to hide in a text: what a pipeline finds, its other mentions, and identifiers."""

import copy
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..pipeline.component import SkipChainRecognizer
from ..pipeline.cover import COVER_KEY
from ..pipeline.learnt import Tuning
from .identifiers import IDENTIFIER_LABELS, find_identifiers
from .mentions import find_mentions
from .stretches import UNIT, PlainText, Stretch, merge, widen


class Redactor:
    """Finds what to hide. `labels` are the kinds to hide, and by default all of them."""

    def __init__(self, nlp: Language, labels: Collection[str] = ()) -> None:
        self.nlp = nlp
        pipes = [pipe for _, pipe in nlp.pipeline]
        untuned = list(map(_untuned, pipes))
        self._untuned = untuned if untuned != pipes else []
        sample = nlp(Doc(nlp.vocab, words=["Ana", "rows"]))
        # A cover has a label of the user's for one or more of the model's: PER for PERSON.
        self._renamed = sample.spans[COVER_KEY].attrs["labels"] if COVER_KEY in sample.spans else {}
        self._labels = {self._renamed.get(label, label) for label in labels}
        if not labels or set(labels) - set(IDENTIFIER_LABELS):
            known = {*_entity_labels(nlp, sample), *self._renamed, *IDENTIFIER_LABELS}
            if unknown := sorted(set(labels) - known):
                raise ValueError(
                    f"Cannot hide the label {unknown[0]!r}, since nothing finds it. Choose "
                    f"--labels from {', '.join(sorted(known))}."
                )

    def find(self, docs: Sequence[Doc]) -> Iterator[tuple[Doc, list[Stretch]]]:
        """Tag the Docs. Gives each with its stretches to hide, in order and apart."""
        # Tuning may drop or move an entity, so the pipeline is also run as it was before.
        others: Iterable[Doc] = [doc.copy() for doc in docs] if self._untuned else docs
        for pipe in self._untuned:
            others = pipe.pipe(others) if hasattr(pipe, "pipe") else map(pipe, others)
        for doc, other in zip(self.nlp.pipe(docs, batch_size=len(docs)), others, strict=True):
            spans = [*doc.spans.get(COVER_KEY, ()), *doc.ents]
            yield doc, self._hidden(doc.text, [*spans, *other.ents] if self._untuned else spans)

    def _hidden(self, original: str, spans: Iterable[Span]) -> list[Stretch]:
        found, names = [], []
        for span in spans:
            label = self._renamed.get(span.label_, span.label_)
            # By characters, since a later component may have merged tokens that a cover counts.
            surface = original[span.start_char : span.end_char]
            if self._is_chosen(label) and (name := surface.strip()):
                start = span.end_char - len(surface.lstrip())
                found.append(Stretch(start, start + len(name), label))
                names.append((name, label))
        plain = PlainText(original)
        identifiers = find_identifiers(plain.text)
        hidden = [
            *(each for each in identifiers if self._is_chosen(each.label)),
            *(each for each in map(plain.from_original, found) if each.start < each.end),
            *find_mentions(names, plain.text, self.nlp.Defaults.stop_words),
        ]
        # No word or identifier is hidden in part, not even one with a label that was not chosen.
        hidden = merge(widen(hidden, [unit.span() for unit in UNIT.finditer(plain.text)]))
        hidden = merge(widen(hidden, [each[:2] for each in merge(identifiers)]))
        return merge(map(plain.to_original, hidden))

    def _is_chosen(self, label: str) -> bool:
        return not self._labels or label in self._labels


def _untuned(pipe: Any) -> Any:
    """The same model with no name lists, cover or least confidence; any other pipe as it is."""
    if not isinstance(pipe, SkipChainRecognizer) or not (pipe.learnt.tuning or pipe.min_confidence):
        return pipe
    pipe = copy.copy(pipe)
    pipe.learnt, pipe.min_confidence = pipe.learnt.with_tuning(Tuning()), 0.0
    return pipe


def _entity_labels(nlp: Language, sample: Doc) -> list[str]:
    """The labels that the pipeline says it finds. One that finds no entities is refused."""
    declared = [
        pipe.labels
        for name, pipe in nlp.pipeline
        if hasattr(pipe, "labels")
        and ("doc.ents" in nlp.get_pipe_meta(name).assigns or getattr(pipe, "annotate_ents", False))
    ]
    # A plain function declares nothing, and shows itself by having set the sample's entities.
    if not (any(declared) if declared else sample.has_annotation("ENT_IOB")):
        raise ValueError(
            "The pipeline has no component that sets doc.ents, so it would hide no names. Give "
            "one with a trained recogniser, such as en_nsr, or hide only identifiers with "
            f"--labels {','.join(IDENTIFIER_LABELS)}."
        )
    return [label for labels in declared for label in labels]
