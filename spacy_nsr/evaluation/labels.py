"""Scoring across label sets: which labels count as the same, and which count at all."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from spacy.tokens import Doc

from ..corpus import lost_spans
from .mentions import Mention


class LabelChoice:
    """Renames labels, gold and predicted alike, and then keeps those in `labels`, or all."""

    def __init__(
        self, label_map: Mapping[str, str] | None = None, labels: Collection[str] | None = None
    ) -> None:
        if isinstance(labels, str):
            raise ValueError(f"labels is the string {labels!r}. Give a list of labels.")
        self.label_map = dict(label_map or {})
        self.labels = None if labels is None else {self.label_map.get(x, x) for x in labels}

    def name_of(self, label: str) -> str | None:
        """None for a label that is not scored."""
        label = self.label_map.get(label, label)
        return label if self.labels is None or label in self.labels else None

    def without_foreign(self, own: Collection[str], gold: Iterable[Doc]) -> "LabelChoice":
        """Leave out the labels that neither the recognizer (`own`) nor the data has.

        They are another component's job, such as a ruler's, and the data says nothing of them.
        """
        if self.labels is not None or not own:
            return self
        return LabelChoice(self.label_map, {*own, *labels_of(gold)})

    def __call__(self, mentions: Iterable[Mention]) -> list[Mention]:
        named = ((mention, self.name_of(mention.label)) for mention in mentions)
        return [m if name == m.label else replace(m, label=name) for m, name in named if name]


def labels_of(docs: Iterable[Doc]) -> set[str]:
    """The labels of their entities, also of those that split a token."""
    labels: set[str] = set()
    for doc in docs:
        labels.update([ent.label_ for ent in doc.ents], [span.label for span in lost_spans(doc)])
    return labels


def split_labels(values: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """The items of comma-separated lists of labels, or of pairs such as `A=B`.

    A `known` label is not split at a comma of its own.
    """
    whole = sorted((label for label in known if "," in label), key=len, reverse=True)
    patterns = [rf"(?<![^,=])\s*{re.escape(label)}\s*(?![^,=])" for label in whole]
    item = re.compile(f"(?:{'|'.join([*patterns, '[^,]'])})+")
    return [text.strip() for value in values for text in item.findall(value) if text.strip()]
