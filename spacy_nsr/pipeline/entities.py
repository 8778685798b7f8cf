"""Reading the entities that a Doc arrives with, and writing ours among them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE, IDX, LENGTH
from spacy.tokens import Doc

from ..batch import UNKNOWN, Known, Tokens
from ..corpus import docs as iob
from .confidence import clear_confidences, store_confidence
from .tags import TagScheme

_ATTRS = [ENT_IOB, ENT_TYPE, ENT_KB_ID, ENT_ID]


class Entity(NamedTuple):
    start: int
    end: int
    label: str
    confidence: float


def preset_tags(tokens: Tokens, scheme: TagScheme, overwrite: bool) -> Known:
    """What upstream components settled. Their O does not bind: any ruler sets it everywhere."""
    begins = tokens.ent_iobs == iob.BEGIN
    if not np.count_nonzero(begins):
        return Known.nothing(len(tokens))
    tags, closed = np.full(len(tokens), UNKNOWN), begins & (tokens.ent_types == 0)
    for position in [] if overwrite else np.unique(tokens.owners[begins]).tolist():
        offset = tokens.offsets[position]
        for ent in tokens.docs[position].ents:
            span = slice(offset + ent.start, offset + ent.end)
            words = span.start + np.flatnonzero(~tokens.is_space[span])
            closed[span] = True
            if len(words) and ent.label_ in scheme.indices:
                tags[words] = scheme.span_tags(ent.label_, len(words))
                closed[words[0] : words[-1] + 1] = False
    return scheme.known(tags, closed)


def write_entities(doc: Doc, entities: Sequence[Entity], overwrite: bool) -> None:
    """Add entities and mark the other tokens O. Assigning doc.ents would unblock blocked ones."""
    if not len(doc):
        return
    array: Any = doc.to_array([*_ATTRS, IDX, LENGTH])
    if overwrite:
        array[array[:, 1] != 0, : len(_ATTRS)] = 0
        clear_confidences(doc)
    # Lists, since an entity has too few tokens to repay a call of NumPy.
    codes, types, offsets, lengths = (array[:, k].tolist() for k in (0, 1, -2, -1))
    label_id, user_data = doc.vocab.strings.add, doc.user_data
    for start, end, label, confidence in entities:
        types[start:end] = [label_id(label)] * (end - start)
        codes[start:end] = [iob.BEGIN] + [iob.INSIDE] * (end - start - 1)
        end_char = offsets[end - 1] + lengths[end - 1]
        store_confidence(user_data, offsets[start], end_char, label, confidence)
    new: Any = np.array([codes, types], dtype=np.uint64)
    new[0, new[0] == iob.UNKNOWN] = iob.OUTSIDE
    if overwrite or np.count_nonzero(array[:, 2:4]):
        array[new[1] != array[:, 1], 2:4] = 0  # A relabelled token loses its kb_id and id.
        doc.from_array(_ATTRS[2:], array[:, 2:4])
    doc.from_array(_ATTRS[:2], new.T)
