"""Entities on a Doc: those that it arrives with, and ours among them, with their confidences."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE, IDX, LENGTH, SENT_START
from spacy.tokens import Doc, Span

from ..arrays import IOB_BEGIN, IOB_INSIDE, IOB_OUTSIDE, Flags
from ..batch import UNKNOWN_TAG, Known
from ..text import Tokens
from .tags import TagScheme

_ENTITY_ATTRS: Any = [ENT_IOB, ENT_TYPE, ENT_KB_ID, ENT_ID]
# In `user_data`, keyed as span extensions are, which Doc.from_docs, Span.as_doc and to_json all
# understand: a span's confidence, and the label that a model guessed for it.
_CONFIDENCE, _GUESS = "nsr_confidence", "nsr_label"


class Entity(NamedTuple):
    start: int
    end: int
    label: str
    confidence: float


def preset_tags(tokens: Tokens, scheme: TagScheme, overwrite: bool) -> Known:
    """What a ruler or the user settled. Their O does not bind: any ruler sets it everywhere."""
    tags, closed = np.full(len(tokens), UNKNOWN_TAG), np.zeros(len(tokens), dtype=bool)
    for doc, offset in zip(tokens.docs, tokens.offsets, strict=False):
        codes, types = doc.to_array(_ENTITY_ATTRS[:2]).reshape(-1, 2).T
        closed[offset : offset + len(doc)] = (codes == IOB_BEGIN) & (types == 0)  # blocked tokens
        for ent in () if overwrite else doc.ents:
            if is_guess(ent):
                continue
            span = slice(offset + ent.start, offset + ent.end)
            words = span.start + np.flatnonzero(~tokens.is_space[span])
            closed[span] = True
            if len(words) and ent.label_ in scheme.indices:
                tags[words] = scheme.span_tags(ent.label_, len(words))
                closed[words[0] : words[-1] + 1] = False
    return scheme.known(tags, closed)


def write_entities(
    doc: Doc, entities: Sequence[Entity], outdates: Callable[[str], bool], overwrite: bool
) -> None:
    """Add entities and mark the other tokens O. Assigning doc.ents would unblock blocked ones.

    An earlier model's guess gives way if it overlaps one of ours, or if `outdates` its label.
    """
    if not len(doc):
        return
    table: Any = doc.to_array([*_ENTITY_ATTRS, IDX, LENGTH])
    if has_others := np.count_nonzero(table[:, 1:4]):
        is_taken = np.zeros(len(doc), dtype=bool)
        for start, end, _, _ in entities:
            is_taken[start:end] = True
        table[is_taken, :4] = 0
        for ent in doc.ents:
            is_rival = outdates(ent.label_) or is_taken[ent.start : ent.end].any()
            if overwrite or (is_rival and is_guess(ent)):
                table[ent.start : ent.end, :4] = 0
                for name in _CONFIDENCE, _GUESS:
                    doc.user_data.pop(_key(name, ent), None)
    # Lists, since an entity has too few tokens to repay a call of NumPy.
    codes, types, offsets, lengths = (table[:, k].tolist() for k in (0, 1, 4, 5))
    label_id = doc.vocab.strings.add
    user_data: Any = doc.user_data
    for start, end, label, confidence in entities:
        types[start:end] = [label_id(label)] * (end - start)
        codes[start:end] = [IOB_BEGIN] + [IOB_INSIDE] * (end - start - 1)
        first_char, end_char = offsets[start], offsets[end - 1] + lengths[end - 1]
        user_data["._.", _CONFIDENCE, first_char, end_char] = confidence
        user_data["._.", _GUESS, first_char, end_char] = label
    table[:, 0], table[:, 1] = [code or IOB_OUTSIDE for code in codes], types
    n_attrs = 4 if has_others else 2
    doc.from_array(_ENTITY_ATTRS[:n_attrs], table[:, :n_attrs])


def write_sentence_starts(doc: Doc, starts: Flags) -> None:
    """Mark the tokens whose mark is unset. No sentence starts inside an entity."""
    marks, codes = doc.to_array([SENT_START, ENT_IOB]).reshape(-1, 2).view(np.int64).T
    if not marks.all():
        values: Any = np.where(marks, marks, np.where(starts & (codes != IOB_INSIDE), 1, -1))
        doc.from_array([SENT_START], values.view(np.uint64))


def is_guess(span: Span) -> bool:
    """Whether a statistical model made this entity, and nobody has relabelled or linked it."""
    is_marked = span.doc.user_data.get(_key(_GUESS, span)) == span.label_
    return is_marked and not (span.kb_id or span.id)


def mark_as_guess(span: Span) -> None:
    span.doc.user_data[_key(_GUESS, span)] = span.label_
    span.doc.user_data.pop(_key(_CONFIDENCE, span), None)


def get_confidence(span: Span) -> float | None:
    """None for a span that we did not predict, or that has since been given another label."""
    data = span.doc.user_data
    is_entity = data.get(_key(_GUESS, span), span.label_) == span.label_
    if is_entity and (confidence := data.get(_key(_CONFIDENCE, span))) is not None:
        return confidence
    return data.get(_key(f"{_CONFIDENCE}:{span.label_}", span))


def set_group_confidence(span: Span, confidence: float) -> None:
    """By its label too, since one of the Doc's entities may have the same characters."""
    span.doc.user_data[_key(f"{_CONFIDENCE}:{span.label_}", span)] = confidence


def _set_confidence(span: Span, confidence: float | None) -> None:
    """Doc.from_json restores an extension through its setter."""
    span.doc.user_data[_key(_CONFIDENCE, span)] = confidence


def clear_confidences(doc: Doc) -> None:
    for key in list(doc.user_data):
        name = str(key[1]) if isinstance(key, tuple) and key[:1] == ("._.",) and key[1:] else ""
        if name.partition(":")[0] in (_CONFIDENCE, _GUESS):
            del doc.user_data[key]


def _key(name: str, span: Span) -> Any:
    return "._.", name, span.start_char, span.end_char


Span.set_extension(_CONFIDENCE, getter=get_confidence, setter=_set_confidence, force=True)
