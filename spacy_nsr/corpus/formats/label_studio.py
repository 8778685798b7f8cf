"""Label Studio's JSON, with a task in each record, and its JSON-MIN, with an annotation in each."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..entry import Entry, Mark
from ..errors import RowError, quote
from ..input import Input
from .documents import html_texts
from .json_fields import agreed_marks, as_list, as_object, read_marks, text_under
from .json_records import SPANS_KEYS

Record = dict[str, Any]
_CONTROLS = ("labels", "hypertextlabels", "taxonomy")  # those that label a stretch of text


def is_mine(file: Input) -> bool:
    # Once `annotate` has rewritten flat records, they hold spans of its own kind.
    is_ours = any("spans" in record for record in file.objects)
    return any(
        _is_task(file, record)
        or ("annotation_id" in record and not is_ours)
        or any("annotation_id" in record or key not in SPANS_KEYS for key in _region_keys(record))
        for record in file.objects
    )


def read(file: Input) -> Iterator[Entry]:
    is_flat = not any(_is_task(file, record) for record in file.objects)
    keys = ["text", *(_quoted_fields if is_flat else _named_fields)(file.objects)]
    read_record = _read_flat if is_flat else _read_task
    yield from file.each_value(lambda place, v: read_record(file, place, as_object(v), keys))
    file.reading = f"{file.values.describe()}, Label Studio's {'JSON-MIN' if is_flat else 'tasks'}"


def _is_task(file: Input, record: Record) -> bool:
    key = file.options.text_key or "text"
    return (
        isinstance(record.get("data"), dict)
        and key not in record
        and (key in record["data"] or "annotations" in record or "completions" in record)
    )


def _read_task(file: Input, place: str, task: Record, keys: list[str]) -> Entry:
    data = as_object(task.get("data"))
    strings = [key for key in data if isinstance(data[key], str)]
    key = _text_key(file, data, keys + strings * (len(strings) == 1))
    fields = {"task_id" if "id" in data else "id": task["id"]} if "id" in task else {}
    fields |= {name: value for name, value in data.items() if name != key}
    entry = Entry(place, text_under(data, key), fields=fields)
    if not file.gold:
        return entry
    if not (annotations := sorted(_annotations(task), key=_rank)):
        return _unannotated(file, entry)
    if len(annotations) > 1 and not annotations[-1].get("ground_truth"):
        file.notices.add(place, "task", "annotated more than once, of which the latest is taken.")
    results = [result for result in _results(annotations[-1]) if _is_region(result.get("value"))]
    # A task may show several texts, and a span in another says nothing of this one.
    others = {name for name in data if data[name] != data[key]}
    elsewhere = [str(r.get("to_name")) for r in results if str(r.get("to_name")) in others]
    if elsewhere and not file.options.text_key:
        raise RowError(
            f"the text is under {key!r}, but there are spans in {quote(elsewhere[0])}. "
            "Name the field to read with --text-key."
        )
    regions = [result["value"] for result in results if str(result.get("to_name")) not in others]
    entry.text, entry.marks = _read_regions(entry.text, regions)
    return entry


def _read_flat(file: Input, place: str, record: Record, keys: list[str]) -> Entry:
    chosen, text = file.options.spans_key, text_under(record, _text_key(file, record, keys))
    keys = [key for key in record if key == chosen] if chosen else _region_keys(record)
    fields = {key: value for key, value in record.items() if key not in keys}
    entry = Entry(place, text, fields=fields, has_own_fields=True)
    if "id" in record:
        entry.key = "Label Studio", str(record["id"])
        entry.rank = *_rank(record), len(place), place  # Of equals, the last counts.
    if not file.gold:
        return entry
    if not keys and record.get("annotation_id") in (None, ""):
        return _unannotated(file, entry)
    readings = {}
    for key in keys:
        entry.text, readings[key] = _read_regions(text, as_list(record[key], key))
    entry.marks = agreed_marks(readings)
    return entry


def _unannotated(file: Input, entry: Entry) -> Entry:
    file.notices.add(entry.place, "task", "with no annotation, whose tokens count as unknown.")
    return entry


def _rank(annotation: Record) -> tuple[bool, str]:
    time = annotation.get("updated_at") or annotation.get("created_at") or ""
    return bool(annotation.get("ground_truth")), str(time)


def _annotations(task: Record) -> list[Record]:
    items = as_list(task.get("annotations") or task.get("completions") or [], "annotations")
    return [a for a in map(as_object, items) if not (a.get("was_cancelled") or a.get("skipped"))]


def _results(annotation: Record) -> list[Record]:
    return list(map(as_object, as_list(annotation.get("result") or [], "result")))


def _is_region(value: object) -> bool:
    return isinstance(value, dict) and "start" in value and not value.keys().isdisjoint(_CONTROLS)


def _region_keys(record: Record) -> list[str]:
    return [k for k, v in record.items() if isinstance(v, list) and any(map(_is_region, v))]


def _read_regions(text: str, regions: list[Any]) -> tuple[str, list[Mark]]:
    """The text as the annotator saw it, and the marks on that."""
    spans: list[Any] = []
    labelled = {str(r["start"]) for r in regions if _is_region(r) and r.get("labels")}
    for region in regions:
        if _is_region(region) and "labels" not in region:
            if "taxonomy" in region and str(region["start"]) in labelled:
                continue  # a detail of that entity
            names = as_list(region.get("hypertextlabels") or region.get("taxonomy") or [], "labels")
            leaves = [name[-1] if isinstance(name, list) and name else name for name in names]
            region = {**region, "labels": leaves}
        if isinstance(region, dict) and "globalOffsets" in region:  # "start" is then an XPath.
            region = {**region, **as_object(region["globalOffsets"])}
        spans.append(region)
    marks = read_marks(spans, "result")
    if not any(isinstance(span, dict) and "globalOffsets" in span for span in spans):
        return text, marks
    # These offsets count in the page's strings, which differ from what it shows in whitespace.
    shown, strings = html_texts(text)
    old, new = ([match.start() for match in re.finditer(r"\S", t)] for t in (strings, shown))
    moved = []
    for start, end, label, surface, _ in marks:
        letters = "".join(strings[max(start, 0) : end].split())
        if not letters or letters != re.sub(r"\s|\\n", "", surface or letters):
            raise RowError(
                f"the span {quote(surface)} covers {quote(letters)} in the page. "
                "Label the page's text in a <Text> control instead."
            )
        first = bisect_left(old, start)
        moved.append(Mark(new[first], new[first + len(letters) - 1] + 1, label))
    return shown, moved


def _text_key(file: Input, data: Record, guesses: list[str]) -> str:
    return file.options.text_key or next((key for key in guesses if key in data), "text")


def _named_fields(tasks: list[Record]) -> list[str]:
    """The fields that the file's results are about, those with entities first."""
    names = Counter[tuple[bool, str]]()
    for task in tasks:
        try:
            results = [result for each in _annotations(task) for result in _results(each)]
        except RowError:
            continue  # It is reported when its turn comes.
        names.update((_is_region(r.get("value")), str(r.get("to_name"))) for r in results)
    return [name for _, name in sorted(names, key=lambda key: (not key[0], -names[key]))][:10]


def _quoted_fields(records: list[Record]) -> list[str]:
    """The one field that holds a span's own text."""
    for record in records:
        for key in _region_keys(record):
            surface = str(next(filter(_is_region, record[key])).get("text"))
            found = [
                k for k, value in record.items() if isinstance(value, str) and surface in value
            ]
            if len(found) == 1:
                return found
    return []
