"""What the report highlights in a document's text, and what it says about each highlight."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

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

    def flag(self, kind: str, note: str) -> None:
        if kind not in self.kinds:
            self.kinds.append(kind)
        self.notes.append(note)


class _Marks:
    """Marks that never overlap, as displaCy requires: the first to claim a character keeps it."""

    def __init__(self) -> None:
        self.all: list[Mark] = []
        self._owner: dict[int, Mark] = {}

    def claim(self, mention: Mention, kind: str) -> list[Mark]:
        """The marks that overlap `mention`, or else a new one of this kind."""
        characters = range(mention.start, mention.end)
        owners = {id(mark): mark for i in characters if (mark := self._owner.get(i))}
        if owners:
            return list(owners.values())
        mark = Mark(mention.start, mention.end, mention.label, mention.confidence, [kind])
        self.all.append(mark)
        self._owner.update(dict.fromkeys(characters, mark))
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
