"""Prodigy's yes-or-no answers, each on one suggested span, merged into documents."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..entry import Entry, Mark
from ..input import Input


def merge_answers(file: Input, entries: Iterable[Entry]) -> Iterator[Entry]:
    """Merge the incomplete entries of each text. Those with no marks were not accepted.

    The answers to one text may lie anywhere, so from the first one on nothing can be streamed.
    """
    held: dict[object, Entry] = {}
    accepted: dict[object, list[Mark]] = {}
    size = 0
    for i, entry in enumerate(entries):
        if entry.is_complete and not held:
            yield entry
            continue
        key: object = i if entry.is_complete else (str(entry.fields.get("_input_hash")), entry.text)
        if key not in held:
            held[key] = replace(entry, fields={})
            file.source.check_size(size := size + len(entry.text))
        if entry.marks is not None:
            accepted.setdefault(key, []).extend(entry.marks)
    for key, entry in held.items():
        if key in accepted or entry.is_complete:
            yield replace(entry, marks=accepted.get(key))
