"""Entities in `doc.spans[key]`, for a recogniser with `spans_key`, whose entities may nest."""

from collections.abc import Sequence
from itertools import pairwise

from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example

from ..corpus.docs import TokenSpan, clear_entities, set_gold_entities
from ..corpus.errors import quote
from .entities import Entity, get_confidence, set_group_confidence

_SCORES = "scores"  # among a group's attrs, as spaCy's spancat has them


def write_group(doc: Doc, key: str, entities: Sequence[Entity]) -> None:
    spans = [Span(doc, start, end, label) for start, end, label, _ in entities]
    scores = [entity.confidence for entity in entities]
    doc.spans[key] = SpanGroup(doc, name=key, attrs={_SCORES: scores}, spans=spans)
    for span, score in zip(spans, scores, strict=True):
        set_group_confidence(span, score)


def with_confidences(doc: Doc, key: str | None) -> list[tuple[Span, float | None]]:
    """The spans of a group or, for None, the Doc's entities."""
    if key is None:
        return [(ent, get_confidence(ent)) for ent in doc.ents]
    group = doc.spans.get(key, ())
    scores = group.attrs.get(_SCORES, ()) if group else ()
    return list(zip(group, scores if len(scores) == len(group) else map(get_confidence, group)))  # noqa: B905


def as_entities(doc: Doc, key: str) -> Doc:
    """A copy whose entities are the group's spans. Without the group, all is unknown."""
    copy = clear_entities(doc.copy())
    if key not in doc.spans:
        return copy
    spans = sorted({TokenSpan(span.start, span.end, span.label_) for span in doc.spans[key]})
    for first, second in pairwise(spans):
        if second.start < first.end:
            texts = " and ".join(quote(doc[start:end].text) for start, end, _ in (first, second))
            raise ValueError(
                f"In doc.spans[{key!r}], {texts} overlap, and one nsr_ner finds spans that do "
                "not. Put the inner ones under another key, for a second nsr_ner."
            )
    set_gold_entities(copy, spans, ())
    return copy


def with_group_as_gold(examples: Sequence[Example], key: str | None) -> list[Example]:
    return [Example(eg.predicted, as_entities(eg.reference, key)) if key else eg for eg in examples]
