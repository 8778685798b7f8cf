"""Several passes over one text, by one annotator or many, as one document."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from .entry import Entry
from .errors import Notices


def merge_passes(entries: Iterable[Entry], notices: Notices) -> Iterator[Entry]:
    """Of the entries with one `key` and text, join those of the highest `rank`.

    They may lie anywhere in the corpus, so from the first key on nothing can be streamed.
    """
    held: dict[Hashable, Entry] = {}
    for i, entry in enumerate(entries):
        if entry.key is None and not held:
            yield entry
            continue
        key = i if entry.key is None else (entry.key, entry.text)
        entry.fields = {}
        if key in held and entry.rejected is None:
            fate = "joined to" if entry.rank == held[key].rank else "ranked against"
            notices.add(entry.place, "further annotation", f"{fate} another of the same text.")
        held[key] = _joined(held[key], entry) if key in held else entry
    for entry in held.values():
        if entry.marks is not None or entry.rejected is None:  # or else all answers were "ignore"
            yield entry


def _joined(one: Entry, other: Entry) -> Entry:
    ranks = [(entry.marks is not None, entry.rank) for entry in (one, other)]
    if ranks[0] != ranks[1] or one.marks is None or other.marks is None:
        return one if ranks[0] > ranks[1] else other
    rejected = None  # A full pass says more than any answer on one span.
    if one.rejected is not None and other.rejected is not None:
        rejected = [*one.rejected, *other.rejected]
    return replace(one, marks=[*one.marks, *other.marks], rejected=rejected)
