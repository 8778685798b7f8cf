"""One document of the report: its displaCy markup, and the data behind the side panel."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from spacy.displacy import EntityRenderer

from ..mentions import Ranges
from ..places import in_context
from .marks import Mark
from .trace import Trace

MARK_TEMPLATE = (
    '<mark class="{kinds}" data-index="{index}" tabindex="0" role="button" style="{style}">'
    '{text}<span class="label">{label}</span></mark>'
)


@dataclass(frozen=True)
class Section:
    """`markup` is safe HTML. `data` is for the script, which shows its strings as text."""

    markup: str
    data: dict[str, Any]
    n_links: int
    n_tables: int


def render_document(
    text: str, marks: list[Mark], trace: Trace | None, hues: dict[str, int], max_tables: int
) -> Section:
    """Render a document with at most `max_tables` skip tables, changed entities' first."""
    spans = [
        {"start": mark.start, "end": mark.end, "label": "", "params": _params(mark, i, hues)}
        for i, mark in enumerate(marks)
    ]
    markup = EntityRenderer({"template": MARK_TEMPLATE}).render_ents(text, spans, title=None)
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
        data.update(_graph_data(text, marks, trace, max_tables))
    n_tables = sum(link["table"] is not None for link in data["links"])
    return Section(markup, data, len(data["links"]), n_tables)


def _params(mark: Mark, index: int, hues: dict[str, int]) -> dict[str, Any]:
    """displaCy escapes the text, but puts labels and these values into the page as they are."""
    style = f"--hue:{hues.get(mark.label, 0)}"
    if mark.confidence is not None:
        style += f";--confidence:{mark.confidence:.2f}"
    kinds = " ".join(mark.kinds)
    return {"label": escape(mark.label), "kinds": kinds, "index": index, "style": style}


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
