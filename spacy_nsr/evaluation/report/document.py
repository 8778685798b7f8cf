"""One document of the report: its markup, and the data behind the side panel."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from ..mentions import Ranges
from ..places import in_context
from .colours import Colours
from .marks import Mark, Member, cast_of
from .trace import Trace


@dataclass(frozen=True)
class Section:
    """`markup` is safe HTML. `data` is for the script, which shows its strings as text."""

    markup: str
    data: dict[str, Any]
    cast: list[Member]
    n_links: int
    n_tables: int


def render_document(
    text: str, marks: list[Mark], trace: Trace | None, colours: Colours, max_tables: int
) -> Section:
    """Render a document with at most `max_tables` skip tables, changed entities' first."""
    markup = "".join(_markup(text, marks, colours))
    data: dict[str, Any] = {
        "marks": [
            {
                "text": text[mark.start : mark.end],
                "label": mark.label,
                "confidence": mark.confidence,
                "notes": mark.notes,
            }
            for mark in marks
        ],
        "words": {},
        "links": [],
    }
    if trace is not None:
        data.update(
            _graph_data(text, [mark for mark in marks if not mark.is_extra], trace, max_tables)
        )
    n_tables = sum(link["table"] is not None for link in data["links"])
    return Section(markup, data, cast_of(marks), len(data["links"]), n_tables)


def _markup(text: str, marks: list[Mark], colours: Colours) -> Iterator[str]:
    """Marks nest. One that crosses the end of another is closed there, and opened again."""
    waiting = [(mark.start, -mark.end, i) for i, mark in enumerate(marks)]
    heapq.heapify(waiting)
    opened: list[tuple[int, int]] = []  # each one's end and index, the innermost last
    done = 0
    while waiting or opened:
        closes = opened and (not waiting or opened[-1][0] <= waiting[0][0])
        position = opened[-1][0] if closes else waiting[0][0]
        yield escape(text[done:position]).replace("\n", "<br>")
        done = position
        if closes:
            yield f'<span class="label">{escape(marks[opened.pop()[1]].label)}</span></mark>'
            continue
        _, _, i = heapq.heappop(waiting)
        mark = marks[i]
        end = min(mark.end, opened[-1][0]) if opened else mark.end
        if end < mark.end:
            heapq.heappush(waiting, (end, -mark.end, i))
        opened.append((end, i))
        style = f"--colour:{colours[mark.label]}" if "entity" in mark.kinds else ""
        if mark.confidence is not None:
            style += f";--confidence:{mark.confidence:.2f}"
        yield (
            f'<mark class="{" ".join(mark.kinds)}" data-index="{i}" tabindex="0" role="button" '
            f'style="{style}">'
        )
    yield escape(text[done:]).replace("\n", "<br>")


def _graph_data(text: str, marks: list[Mark], trace: Trace, max_tables: int) -> dict[str, Any]:
    """The marked words with their unary scores, and the skip edges between them."""
    marked = Ranges([(mark.start, mark.end) for mark in marks])
    words: dict[int, dict[str, Any]] = {}
    for i, word in enumerate(trace.words):
        if owners := marked.overlapping(word.start, word.end):
            words[i] = {
                "mark": owners[0],
                "text": text[word.start : word.end],
                "tag": word.tag,
                "unary": _scores(trace.unary[i]),
            }

    links = []
    for edge, ends in enumerate(trace.edges.tolist()):
        if all(i in words for i in ends):
            kinds = {kind for i in ends for kind in marks[words[i]["mark"]].kinds}
            interest = ("changed" in kinds, "error" in kinds, "entity" in kinds)
            links.append((interest, edge, ends))
            for i in ends:
                words[i]["context"] = in_context(text, trace.words[i].start, trace.words[i].end)
    links.sort(key=lambda link: link[0], reverse=True)
    tables = trace.tables([edge for _, edge, _ in links[:max_tables]])
    return {
        "words": words,
        "links": [
            {"ends": ends, "table": _scores(tables[rank]) if rank < max_tables else None}
            for rank, (_, _, ends) in enumerate(links)
        ],
    }


def _scores(table: np.ndarray) -> list[int | None]:
    """Row by row, in hundredths to keep the page small. None stands for a forbidden tag."""
    hundredths = np.round(table.ravel() * 100)
    is_forbidden = hundredths == -np.inf
    scores = np.where(is_forbidden, 0, hundredths).astype(np.int64).astype(object)
    scores[is_forbidden] = None
    return scores.tolist()
