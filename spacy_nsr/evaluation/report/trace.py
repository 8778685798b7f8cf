"""Running a pipeline on one Doc and keeping what its skip edges did."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ...pipeline import SkipChainRecognizer
from ...pipeline.span_groups import as_entities
from ..mentions import Mention


@dataclass(frozen=True)
class Word:
    """A token as the recogniser saw it: its characters, and the tag it ended up with."""

    start: int
    end: int
    tag: str


@dataclass(frozen=True)
class Trace:
    """The recogniser's view of one Doc, in characters: later components may merge tokens."""

    words: list[Word]
    unary: np.ndarray  # [tokens, tags]
    edges: np.ndarray  # [skip edges, 2]
    tables: Callable[[Sequence[int]], list[np.ndarray]]  # of the given edges, each [tags, tags]
    linked: list[Mention]
    unlinked: list[Mention]


def run_traced(
    nlp: Language, recognizer: SkipChainRecognizer | None, doc: Doc
) -> tuple[Doc, Trace | None]:
    """Like `nlp(doc)`. The trace is None without a recognizer, or for an empty Doc."""
    trace = None
    for _, pipe in nlp.pipeline:
        if recognizer is not None and pipe is recognizer and len(doc):
            trace = _annotate_and_trace(recognizer, doc)
        else:
            doc = pipe(doc)
    return doc, trace


def _annotate_and_trace(recognizer: SkipChainRecognizer, doc: Doc) -> Trace:
    tagger, bare = recognizer.tagger, doc.copy()  # Later components may change the Doc.
    unary: list[np.ndarray] = []
    edges = []
    for graph in tagger.graphs(bare):
        edges.append(graph.skip_edges + sum(map(len, unary)))
        unary.append(graph.unary)
    (unlinked,) = replace(tagger, skip_edges=None)([doc])
    (linked,) = recognizer.predict([doc])
    recognizer.set_annotations([doc], [linked])

    def in_characters(entities: Iterable) -> list[Mention]:
        return sorted(
            Mention(doc[e.start].idx, doc[e.start : e.end].end_char, e.label) for e in entities
        )

    def tables(wanted: Sequence[int]) -> list[np.ndarray]:
        """Score the Doc again, since all of its tables may be too large to keep."""
        found: dict[int, np.ndarray] = {}
        first = 0
        for graph in tagger.graphs(bare) if wanted else ():
            here = [edge for edge in wanted if 0 <= edge - first < len(graph.skip_edges)]
            rows = [edge - first + graph.n_transitions for edge in here]
            found.update(zip(here, graph.dense_tables(rows), strict=True))
            first += len(graph.skip_edges)
        return [found[edge] for edge in wanted]

    tags = _bioes_tags(as_entities(doc, key) if (key := recognizer.spans_key) else doc)
    return Trace(
        words=[Word(token.idx, token.idx + len(token), tags[token.i]) for token in doc],
        unary=np.concatenate(unary),
        edges=np.concatenate(edges),
        tables=tables,
        linked=in_characters(linked),
        unlinked=in_characters(unlinked),
    )


def _bioes_tags(doc: Doc) -> list[str]:
    tags = ["O"] * len(doc)
    for ent in doc.ents:
        prefixes = "S" if len(ent) == 1 else "B" + "I" * (len(ent) - 2) + "E"
        tags[ent.start : ent.end] = [f"{prefix}-{ent.label_}" for prefix in prefixes]
    return tags
