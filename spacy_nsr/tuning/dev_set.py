"""Development data as the recogniser meets it, with the answers to judge it by."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..batch.tokens import join_attrs
from ..corpus import lost_spans
from ..corpus.docs import OUTSIDE
from ..corpus.examples import pipeline_input
from ..pipeline import SkipChainRecognizer
from ..pipeline.hints import Hint
from ..pipeline.search import Found
from ..progress import progress, with_progress
from ..segments import Flags, Indices
from .promises import Mentions

_BATCH_DOCS = 32


class Verdicts(NamedTuple):
    """The predictions that the gold data can judge."""

    docs: Indices
    labels: np.ndarray  # as the data names them
    names: np.ndarray
    evidence: np.ndarray
    right: Flags


class DevSet:
    """Characters and tokens are counted through all the documents."""

    def __init__(
        self,
        nlp: Language,
        pipe: SkipChainRecognizer,
        gold: Sequence[Doc],
        label_map: Mapping[str, str],
        raw_text: bool,
    ) -> None:
        self.pipe, self._label_map = pipe, label_map
        texts = [doc.text for doc in gold]
        self._text, offsets = "".join(texts), np.cumsum([0, *map(len, texts)])
        self._entities = {
            (offset + start, offset + end, self.name_of(label)): position
            for position, (doc, offset) in enumerate(zip(gold, offsets.tolist(), strict=False))
            for start, end, label in _char_spans(doc)
        }
        self.data_labels = sorted({label for _, _, label in self._entities})
        self.labels = [label for label in self.data_labels if self.model_labels(label)]
        self.n_entities = sum(label in self.labels for _, _, label in self._entities)
        self._n_unknown_before = _unknown_characters(gold, offsets).cumsum()

        position = [component for _, component in nlp.pipeline].index(pipe)
        inputs = (pipeline_input(nlp, doc, raw_text) for doc in gold)
        docs = nlp.pipe(inputs, disable=nlp.pipe_names[position:], batch_size=_BATCH_DOCS)
        self.docs = list(with_progress(docs, "Preparing", len(gold)))
        if [doc.text for doc in self.docs] != texts:
            raise ValueError("The pipeline changes the text, so the gold offsets do not fit it.")
        self._token_offsets = np.cumsum([0, *map(len, self.docs)])
        self._starts, self._ends = _token_bounds(self.docs, offsets)
        self._is_word = join_attrs(self.docs, ["IS_SPACE", "ORTH"])[:, 0] == 0

    def name_of(self, label: str) -> str:
        return self._label_map.get(label, label)

    def model_labels(self, label: str) -> list[str]:
        """Those that count as this label of the data or of the model."""
        return [own for own in self.pipe.labels if self.name_of(own) == self.name_of(label)]

    def search(self, description: str) -> Found:
        """One pass of the recogniser, as it is tuned now."""
        with progress(description, len(self.docs)) as advance:
            parts = []
            for first in range(0, len(self.docs), _BATCH_DOCS):
                docs = self.docs[first : first + _BATCH_DOCS]
                parts.append((first, self.pipe.search(docs)))
                advance(len(docs))
        return Found.join(parts)

    def judge(self, found: Found) -> Verdicts:
        """Leaves out what touches unannotated text, or has a label that the data never uses."""
        offsets = self._token_offsets[found.docs]
        starts, ends = self._starts[offsets + found.starts], self._ends[offsets + found.ends - 1]
        labels = np.array([self.name_of(label) for label in self.pipe.labels])[found.labels]
        kept = np.isin(labels, self.labels)
        kept &= self._n_unknown_before[starts] == self._n_unknown_before[ends]
        spans: list[Any] = list(
            zip(*(a[kept].tolist() for a in (starts, ends, labels)), strict=True)
        )
        return Verdicts(
            found.docs[kept],
            labels[kept],
            self._names(spans),
            found.evidence[kept],
            np.array([span in self._entities for span in spans], dtype=bool),
        )

    def gold_mentions(self, label: str, marginals: np.ndarray) -> Mentions:
        """The gold entities with this label, each scored by the least marginal of its words."""
        spans = [span for span in self._entities if span[2] == self.name_of(label)]
        firsts = self._ends.searchsorted([start for start, _, _ in spans], side="right")
        lasts = self._starts.searchsorted([end for _, end, _ in spans])
        marginals = np.where(self._is_word, marginals, 1)
        least = [marginals[a:b].min(initial=1) for a, b in zip(firsts, lasts, strict=True)]
        docs = [self._entities[span] for span in spans]
        return Mentions(np.array(least), np.array(docs), self._names(spans))

    def _names(self, spans: Sequence[tuple[int, int, str]]) -> np.ndarray:
        return np.array([self._text[start:end].lower() for start, end, _ in spans], dtype=object)

    def count_matches(self, hint: Hint) -> int:
        return sum(len(hint.find(doc)) for doc in self.docs)

    def share_of_words(self, flags: Flags) -> float:
        return float(flags[self._is_word].mean())


def _char_spans(doc: Doc) -> list[tuple[int, int, str]]:
    return [*((ent.start_char, ent.end_char, ent.label_) for ent in doc.ents), *lost_spans(doc)]


def _token_bounds(docs: Sequence[Doc], offsets: Indices) -> tuple[Indices, Indices]:
    starts, lengths = join_attrs(docs, ["IDX", "LENGTH"]).astype(np.int64).T
    starts = starts + offsets[:-1].repeat([len(doc) for doc in docs])
    return starts, starts + lengths


def _unknown_characters(gold: Sequence[Doc], offsets: Indices) -> Flags:
    """After one False, whether each character is of a word that nobody annotated."""
    iobs, types, is_space = join_attrs(gold, ["ENT_IOB", "ENT_TYPE", "IS_SPACE"]).T
    starts, ends = _token_bounds(gold, offsets)
    is_unknown = (iobs != OUTSIDE) & (types == 0) & (is_space == 0)
    for doc, offset in zip(gold, offsets, strict=False):
        for start, end, _ in lost_spans(doc):
            first, last = (
                ends.searchsorted(offset + start, "right"),
                starts.searchsorted(offset + end),
            )
            is_unknown[first:last] = False
    flags = np.zeros(offsets[-1] + 1, dtype=bool)
    for start, end in zip(starts[is_unknown], ends[is_unknown], strict=True):
        flags[start + 1 : end + 1] = True
    return flags
