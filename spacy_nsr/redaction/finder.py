"""Everything to hide in a text: what a pipeline finds, its other mentions, and identifiers."""

import copy
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..pipeline import SkipChainRecognizer, span_keys
from ..pipeline.cover import COVER_KEY, Cover
from ..pipeline.learnt import Tuning
from ..text.names import is_person
from .addresses import find_addresses, find_users
from .identifiers import RULE_LABELS, find_identifiers
from .mentions import find_mentions
from .pseudonyms import LITERAL, pattern_for
from .stretches import UNIT, PlainText, Stretch, merge, widen

# A word is hidden if it is this likely to be part of a person's name, in the cautious view.
_LEAST_MARGINAL = 0.2


class Finder:
    """Finds what to hide. `labels` are the kinds to hide, and by default all of them.

    With `hides_pseudonyms`, so is what looks like one, which would otherwise pass for ours.
    """

    def __init__(
        self, nlp: Language, labels: Collection[str] = (), hides_pseudonyms: bool = False
    ) -> None:
        self.nlp = nlp
        self._careful = [_careful(pipe) for _, pipe in nlp.pipeline]
        self._is_tuned = any(_is_tuned(pipe) for _, pipe in nlp.pipeline)
        self._span_keys = span_keys(nlp)
        sample = nlp(Doc(nlp.vocab, words=["Ana", "rows"]))
        # A cover has a label of the user's for one or more of the model's: PER for PERSON.
        self._renamed = sample.spans[COVER_KEY].attrs["labels"] if COVER_KEY in sample.spans else {}
        self._labels = {self._renamed.get(label, label) for label in labels}
        known = {*self._renamed, *RULE_LABELS}
        if not labels or set(labels) - set(RULE_LABELS):
            known.update(_entity_labels(nlp, sample))
        if unknown := sorted(set(labels) - known):
            raise ValueError(
                f"Cannot hide the label {unknown[0]!r}, since nothing finds it. Choose "
                f"--labels from {', '.join(sorted(known))}."
            )
        self._pseudonyms = pattern_for(known) if hides_pseudonyms else None

    def find(
        self, docs: Sequence[Doc], known: Sequence[tuple[str, str]] = ()
    ) -> Iterator[tuple[Doc, list[Stretch]]]:
        """Tag the Docs. Gives each with its stretches to hide, in order and apart.

        `known` are further names to hide, with their labels.
        """
        # Tuning may drop or move an entity, so a tuned pipeline is also run as it was before.
        careful: Iterable[Doc] = [doc.copy() for doc in docs] if self._is_tuned else docs
        for pipe in self._careful:
            careful = pipe.pipe(careful) if hasattr(pipe, "pipe") else map(pipe, careful)
        runs = [self.nlp.pipe(docs, batch_size=len(docs))] if self._is_tuned else []
        for versions in zip(*runs, careful, strict=True):
            yield versions[0], self._hidden(versions[0].text, versions, known)

    def _hidden(
        self, original: str, docs: Sequence[Doc], known: Sequence[tuple[str, str]]
    ) -> list[Stretch]:
        groups = [doc.spans.get(key, ()) for doc in docs for key in self._span_keys]
        entities = self._chosen(original, [*(doc.ents for doc in docs), *groups])
        covered = self._chosen(original, [doc.spans.get(COVER_KEY, ()) for doc in docs])
        found = [*entities, *_beyond(covered, merge(entities), original)]
        names = [(original[start:end], label) for start, end, label in found]
        plain = PlainText(original)
        identifiers = find_identifiers(plain.text)
        users = list(find_users(plain.text)) if self._is_chosen("USER") else []
        hidden = [
            *(each for each in identifiers if self._is_chosen(each.label)),
            *(find_addresses(plain.text) if self._is_chosen("ADDRESS") else ()),
            *(each for each in map(plain.from_original, found) if each.start < each.end),
        ]
        names += [(plain.text[start:end], label) for start, end, label in users]
        hidden += find_mentions([*names, *known], plain.text, self.nlp.Defaults.stop_words)
        hidden += users
        # No word or identifier is hidden in part, not even one with a label that was not chosen.
        hidden = merge(widen(hidden, [unit.span() for unit in UNIT.finditer(plain.text)]))
        hidden = merge(widen(hidden, [each[:2] for each in merge(identifiers)]))
        literals = self._pseudonyms.finditer(original) if self._pseudonyms else ()
        return merge(
            [*(Stretch(*m.span(), LITERAL) for m in literals), *map(plain.to_original, hidden)]
        )

    def _chosen(self, text: str, groups: Iterable[Iterable[Span]]) -> list[Stretch]:
        """By characters, since a later component may have merged tokens that a cover counts."""
        spans = (span for group in groups for span in group)
        named = (
            Stretch(s.start_char, s.end_char, self._renamed.get(s.label_, s.label_)) for s in spans
        )
        return [
            each
            for stretch in named
            if self._is_chosen(stretch.label)
            for each in _trimmed(stretch, text)
        ]

    def _is_chosen(self, label: str) -> bool:
        return not self._labels or label in self._labels


def _trimmed(stretch: Stretch, text: str) -> list[Stretch]:
    surface = text[stretch.start : stretch.end]
    start, length = stretch.end - len(surface.lstrip()), len(surface.strip())
    return [Stretch(start, start + length, stretch.label)] if length else []


def _beyond(covered: Iterable[Stretch], entities: list[Stretch], text: str) -> Iterator[Stretch]:
    """What a cover adds. It lengthens one entity of its label, but never makes one of two."""
    starts, ends = [each.start for each in entities], [each.end for each in entities]
    for start, end, label in covered:
        inside = entities[bisect_right(ends, start) : bisect_left(starts, end)]
        if [entity.label for entity in inside] in ([], [label]):
            yield Stretch(start, end, label)
            continue
        edges = [start, *(edge for entity in inside for edge in entity[:2]), end]
        for first, after in zip(edges[::2], edges[1::2], strict=True):
            if any(map(str.isalnum, text[first:after])):
                yield from _trimmed(Stretch(first, after, label), text)


def _is_tuned(pipe: Any) -> bool:
    return isinstance(pipe, SkipChainRecognizer) and bool(pipe.learnt.tuning or pipe.min_confidence)


def _careful(pipe: Any) -> Any:
    """A recognizer without its tuning, and with a cover for people. Any other pipe as it is."""
    if not isinstance(pipe, SkipChainRecognizer):
        return pipe
    people = list(filter(is_person, pipe.labels))
    covers = [Cover(people[0], people, _LEAST_MARGINAL)] if people else []
    _ = pipe.tagger  # The copy then shares its engine.
    pipe = copy.copy(pipe)
    pipe.learnt, pipe.min_confidence = pipe.learnt.with_tuning(Tuning(covers=covers)), 0.0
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
            f"--labels {','.join(RULE_LABELS)}."
        )
    return [label for labels in declared for label in labels]
