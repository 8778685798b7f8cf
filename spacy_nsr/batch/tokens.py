"""The tokens of several Docs, end to end."""

from collections.abc import Sequence
from itertools import accumulate, chain, islice
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IS_ALPHA, IS_STOP, LOWER, ORTH, SHAPE
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..segments import SENTENCE_ATTRS, Flags, Indices, changes, find_sentence_starts

_ATTRS = [*SENTENCE_ATTRS, LOWER, SHAPE, IS_ALPHA, IS_STOP, ENT_IOB, ENT_TYPE]
_NO_VOCAB = Vocab()  # of a batch with no Docs
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Types(NamedTuple):
    """The distinct words. A word with two keys for its static vector counts as two."""

    indices: Indices  # [tokens]
    examples: Indices  # [types], a token of each


class Tokens:
    """An array for each attribute, with a value for each token."""

    def __init__(self, docs: Sequence[Doc]) -> None:
        self.docs = list(docs)
        self.vocab: Any = docs[0].vocab if docs else _NO_VOCAB
        sizes = [len(doc) for doc in docs]
        self.offsets: Indices = np.array([0, *accumulate(sizes)])
        self.owners: Indices = np.arange(len(sizes)).repeat(sizes)  # each token's Doc

        vector_attr = getattr(self.vocab.vectors, "attr", ORTH)
        attrs = _ATTRS if vector_attr == ORTH else [*_ATTRS, vector_attr]
        table = join_attrs(docs, attrs)
        self.orths, _, is_space, _, self.lowers, self.shapes, *flags = table.T[: len(_ATTRS)]
        self.is_space: Flags = is_space != 0
        self.is_alpha: Flags = flags[0] != 0
        self.is_stop: Flags = flags[1] != 0
        self.ent_iobs, self.ent_types = flags[2:]
        self.vector_keys = self.orths if vector_attr == ORTH else table[:, -1]

        strings = self.vocab.strings
        self.starts = find_sentence_starts(table[:, : len(SENTENCE_ATTRS)], self.owners, strings)
        keys = self.orths if vector_attr == ORTH else self.orths ^ self.vector_keys * _MIXER
        # np.unique, without its overhead on a short text.
        order, indices = keys.argsort(), np.empty(len(keys), dtype=np.int64)
        is_new = changes(keys[order])
        indices[order] = is_new.cumsum() - 1
        self.types = Types(indices, order[is_new])

    def __len__(self) -> int:
        return len(self.owners)

    def texts(self, tokens: Indices | slice) -> list[str]:
        orths = self.orths[tokens].tolist()
        return list(map(self.vocab.strings.__getitem__, orths))

    def phrases(self, firsts: Indices, lasts: Indices) -> list[str]:
        """The words of each span, with a space between them."""
        spans = [range(a, b + 1) for a, b in zip(firsts.tolist(), lasts.tolist(), strict=True)]
        words = iter(self.texts(np.fromiter(chain.from_iterable(spans), np.int64)))
        return [" ".join(islice(words, len(span))) for span in spans]


def join_attrs(docs: Sequence[Doc], attrs: list[Any]) -> np.ndarray:
    """[tokens, attrs], for at least two attributes."""
    tables = [doc.to_array(attrs) for doc in docs if len(doc)]
    if len(tables) == 1:
        return tables[0]
    return np.concatenate(tables) if tables else np.zeros((0, len(attrs)), dtype=np.uint64)
