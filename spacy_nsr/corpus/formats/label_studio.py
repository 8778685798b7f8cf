"""Label Studio's JSON: tasks, each with its `data` and its `annotations`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..entry import Entry, Mark
from ..errors import RowError, quote
from ..input import Input
from ._json import as_list, as_object, read_marks, text_under


def is_mine(file: Input) -> bool:
    key = file.options.text_key or "text"
    return any(
        isinstance(task.get("data"), dict)
        and key not in task
        and (key in task["data"] or "annotations" in task or "completions" in task)
        for task in file.objects
    )


def read(file: Input) -> Iterator[Entry]:
    named = _named_fields(file.objects)

    def entry(place: str, value: object) -> Entry:
        task = as_object(value)
        data = as_object(task.get("data"))
        strings = [key for key in data if isinstance(data[key], str)]
        guesses = ["text", *named, *(strings if len(strings) == 1 else ())]
        key = file.options.text_key or next((key for key in guesses if key in data), "text")
        fields = {"id": task["id"]} if "id" in task else {}
        fields |= {name: value for name, value in data.items() if name != key}
        marks = _marks(file, place, task, key) if file.gold else None
        return Entry(place, text_under(data, key), marks, fields=fields)

    yield from file.each_value(entry)
    file.reading = f"{file.values.describe()}, Label Studio's tasks"


def _annotations(task: dict[str, Any]) -> list[dict[str, Any]]:
    items = as_list(task.get("annotations") or task.get("completions") or [], "annotations")
    return [a for a in map(as_object, items) if not (a.get("was_cancelled") or a.get("skipped"))]


def _results(annotation: dict[str, Any]) -> list[dict[str, Any]]:
    return list(map(as_object, as_list(annotation.get("result") or [], "result")))


def _named_fields(tasks: list[dict[str, Any]]) -> list[str]:
    """The fields that the file's results are about, those with entities first."""
    names = Counter[tuple[bool, str]]()
    for task in tasks:
        try:
            results = [result for each in _annotations(task) for result in _results(each)]
        except RowError:
            continue  # It is reported when its turn comes.
        names.update((r.get("type") == "labels", str(r.get("to_name"))) for r in results)
    return [name for _, name in sorted(names, key=lambda key: (not key[0], -names[key]))][:10]


def _marks(file: Input, place: str, task: dict[str, Any], key: str) -> list[Mark] | None:
    annotations = _annotations(task)
    if not annotations:
        file.notices.add(place, "task", "with no annotation, whose tokens count as unknown.")
        return None
    annotations = [each for each in annotations if each.get("ground_truth")] or annotations
    readings = [_entities(file, each, task["data"], key) for each in annotations]
    if _has_foreign_spans(annotations[-1]):
        file.notices.add(
            place,
            "task",
            "with spans that are left out, as only those of a <Labels> control are entities.",
        )
    if len({frozenset(mark[:3] for mark in marks) for marks in readings}) > 1:
        file.notices.add(
            place,
            "task",
            "with annotations that differ, of which the last is taken. "
            "To choose another, mark it as the ground truth or delete the rest.",
        )
    return readings[-1]


def _has_foreign_spans(annotation: dict[str, Any]) -> bool:
    """Spans of HTML, of a taxonomy or the like. A choice may also belong to an entity's span."""
    starts = {
        (result.get("type") == "labels", str(result["value"]["start"]))
        for result in _results(annotation)
        if isinstance(result.get("value"), dict) and "start" in result["value"]
    }
    return any((True, start) not in starts for _, start in starts)


def _entities(
    file: Input, annotation: dict[str, Any], data: dict[str, Any], key: str
) -> list[Mark]:
    results = [result for result in _results(annotation) if result.get("type") == "labels"]
    # A task may show several texts, and a span in another says nothing of this one.
    others = {name for name in data if name != key and data[name] != data.get(key)}
    elsewhere = [str(r.get("to_name")) for r in results if str(r.get("to_name")) in others]
    if elsewhere and not file.options.text_key:
        raise RowError(
            f"the text is under {key!r}, but there are spans in {quote(elsewhere[0])}. "
            "Name the field to read with --text-key."
        )
    values = [result.get("value") for result in results if str(result.get("to_name")) not in others]
    return read_marks(values, "result")
