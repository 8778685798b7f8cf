"""Reading the entities that a Doc arrives with, and writing ours among them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE
from spacy.tokens import Doc

from ..corpus import docs as iob
from .confidence import clear_confidences, store_confidence
from .tags import UNKNOWN, span_tags
from .windows import Known

_ATTRS = [ENT_IOB, ENT_TYPE, ENT_KB_ID, ENT_ID]


class Entity(NamedTuple):
    start: int
    end: int
    label: str
    confidence: float


def preset_tags(doc: Doc, labels: Sequence[str], overwrite: bool) -> Known:
    """What upstream components settled. Their O does not bind: any ruler sets it everywhere."""
    codes, types = doc.to_array([ENT_IOB, ENT_TYPE]).reshape(-1, 2).T
    tags = np.full(len(doc), UNKNOWN)
    closed = (codes == iob.BEGIN) & (types == 0)
    if not overwrite and types.any():
        for ent in doc.ents:
            words = [token.i for token in ent if not token.is_space]
            closed[ent.start : ent.end] = True
            if words and ent.label_ in labels:
                tags[words] = span_tags(labels.index(ent.label_), len(words))
                closed[words[0] : words[-1] + 1] = False
    return Known(tags, closed)


def write_entities(doc: Doc, entities: Sequence[Entity], overwrite: bool) -> None:
    """Add entities and mark the remaining tokens O. Assigning doc.ents would erase blocks."""
    if not len(doc):
        return
    array: Any = doc.to_array(_ATTRS)
    if overwrite:
        array[array[:, 1] != 0] = 0
        clear_confidences(doc)
    array[array[:, 0] == iob.UNKNOWN, 0] = iob.OUTSIDE
    for start, end, label, confidence in entities:
        array[start:end] = iob.INSIDE, doc.vocab.strings.add(label), 0, 0
        array[start, 0] = iob.BEGIN
        store_confidence(doc, start, end, label, confidence)
    doc.from_array(_ATTRS, array)
