"""What the report highlights in a document's text, and what it says about each highlight."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spacy.tokens import Doc

from ...pipeline.span_groups import with_confidences
from ...text.names import is_organisation, is_person
from ..mentions import Mention, Ranges
from ..predictions import Prediction
from .trace import Trace


@dataclass
class Mark:
    """A highlighted stretch of text. `kinds` are its CSS classes, `notes` its explanation."""

    start: int
    end: int
    label: str = ""
    confidence: float | None = None
    kinds: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    entity_id: str = ""
    is_extra: bool = False  # It is another recognizer's, and may overlap the others.

    def flag(self, kind: str, note: str) -> None:
        if kind not in self.kinds:
            self.kinds.append(kind)
        self.notes.append(note)


class Member(NamedTuple):
    """One of the people and organisations of a document."""

    name: str
    label: str
    marks: list[int]


def cast_of(marks: Sequence[Mark]) -> list[Member]:
    """Who is in the document, the most mentioned first."""
    members: dict[tuple[str, str], Member] = {}
    for i, mark in enumerate(marks):
        if mark.entity_id and (is_person(mark.label) or is_organisation(mark.label)):
            key = mark.entity_id, mark.label
            members.setdefault(key, Member(*key, [])).marks.append(i)
    return sorted(members.values(), key=lambda member: -len(member.marks))


def extra_marks(doc: Doc, key: str | None) -> Iterator[Mark]:
    """Of the entities in `doc.spans[key]`, or for None in `doc.ents`."""
    note = f"In doc.spans[{key!r}]." if key else "In doc.ents."
    for span, confidence in with_confidences(doc, key):
        place = span.start_char, span.end_char, span.label_
        yield Mark(*place, confidence, ["entity"], [note], is_extra=True)


class _Marks:
    """Marks that never overlap: the first to claim a character keeps it."""

    def __init__(self) -> None:
        self.all: list[Mark] = []
        self._owner: dict[int, Mark] = {}

    def at(self, start: int, end: int) -> list[Mark]:
        owners = {id(mark): mark for i in range(start, end) if (mark := self._owner.get(i))}
        return list(owners.values())

    def claim(self, mention: Mention, kind: str) -> list[Mark]:
        """The marks that overlap `mention`, or else a new one of this kind."""
        if owners := self.at(mention.start, mention.end):
            return owners
        mark = Mark(mention.start, mention.end, mention.label, mention.confidence, [kind])
        self.all.append(mark)
        self._owner.update(dict.fromkeys(range(mention.start, mention.end), mark))
        return [mark]


def find_marks(
    prediction: Prediction, trace: Trace | None, scored: Collection[str] | None
) -> list[Mark]:
    """Predicted entities; then, where there is room, missed and removed ones and linked words.

    `scored` are the labels that count against the gold data, or None without such data.
    """
    text = prediction.gold.text
    marks = _Marks()
    for mention in (*prediction.found, *prediction.ignored):
        marks.claim(mention, "entity")
    for ent in prediction.predicted.ents:
        for mark in marks.at(ent.start_char, ent.end_char):
            mark.entity_id = ent.id_
    if scored is not None:
        _flag_errors(marks, prediction, scored, text)
    if trace is not None:
        _flag_changes(marks, trace, text)
        _add_linked_words(marks, trace)
    return sorted(marks.all, key=lambda mark: mark.start)


def _flag_errors(marks: _Marks, prediction: Prediction, scored: Collection[str], text: str) -> None:
    expected = set(prediction.expected)
    gold_ranges = Ranges.of_mentions(prediction.expected)
    for mention in prediction.found:
        (mark,) = marks.claim(mention, "entity")
        if mention in expected:
            mark.notes.append("Agrees with the gold data.")
        elif mention.label not in scored:
            mark.notes.append("Not scored: the gold data does not have this component's label.")
        elif not gold_ranges.overlapping(mention.start, mention.end):
            mark.flag("error", "The gold data has no entity here.")
    for mention in prediction.ignored:
        (mark,) = marks.claim(mention, "entity")
        mark.notes.append("Not scored: it touches a token that has no gold annotation.")
    for mention in sorted(expected - set(prediction.found)):
        for mark in marks.claim(mention, "missed"):
            mark.flag("error", f"The gold data has {_describe([mention], text)}.")


def _flag_changes(marks: _Marks, trace: Trace, text: str) -> None:
    unlinked_ranges = Ranges.of_mentions(trace.unlinked)
    for mention in sorted(set(trace.linked) - set(trace.unlinked)):
        indices = unlinked_ranges.overlapping(mention.start, mention.end)
        before = _describe(trace.unlinked[indices.start : indices.stop], text)
        for mark in marks.claim(mention, "word"):
            mark.flag("changed", f"Without skip edges: {before}.")
    linked_ranges = Ranges.of_mentions(trace.linked)
    for mention in trace.unlinked:
        if not linked_ranges.overlapping(mention.start, mention.end):
            for mark in marks.claim(mention, "removed"):
                mark.flag("changed", f"Skip edges removed {_describe([mention], text)}.")


def _add_linked_words(marks: _Marks, trace: Trace) -> None:
    """Mark the plain words at the far end of a marked word's skip edge."""
    marked = Ranges(sorted((mark.start, mark.end) for mark in marks.all))
    for edge in trace.edges.tolist():
        words = [trace.words[i] for i in edge]
        if any(marked.overlapping(word.start, word.end) for word in words):
            for word in words:
                marks.claim(Mention(word.start, word.end, ""), "word")


def _describe(mentions: Sequence[Mention], text: str) -> str:
    return " and ".join(f"“{text[m.start : m.end]}” as {m.label}" for m in mentions) or "no entity"
