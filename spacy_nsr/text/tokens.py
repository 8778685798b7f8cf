"""The tokens of several Docs, end to end. csrc/batch/ does the work."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from spacy import attrs
from spacy.pipeline import Sentencizer
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..arrays import Flags, Indices
from ..native import extension
from .forms import normal_form

_FULL_STOPS = np.sort(np.fromiter(map(get_string_id, Sentencizer.default_punct_chars), np.uint64))
_FLAGS = [attrs.IS_SPACE, attrs.IS_PUNCT, attrs.IS_ALPHA, attrs.IS_STOP]
_SPELLING = [attrs.IS_ASCII, attrs.IS_LOWER, attrs.LENGTH]
_ANNOTATIONS: Any = [attrs.SENT_START, attrs.ENT_IOB]
_TOPIC_REACH = 150  # words to each side
_MAX_PASS = 16384  # words in one pass of the network, which bounds the memory that it needs


class Tokens:
    """An array for each attribute, with a value for each token.

    Words are described by one Vocab, the first Doc's unless it is given. Another may lack their
    shapes, stop words or vectors, so its Docs are read through copies: `local_docs`.
    With `normal`, each word has the attributes of its normal form.
    """

    def __init__(
        self, docs: Sequence[Doc], vocab: Vocab | None = None, normal: bool = False
    ) -> None:
        if vocab is None:
            vocab = docs[0].vocab if docs else Vocab()
        self.vocab: Any = vocab
        self.docs = docs
        self.local_docs = [doc if doc.vocab is vocab else _copy(doc, vocab) for doc in docs]
        self.offsets = [0, *accumulate(map(len, docs))]
        # The columns of `Token` in csrc/batch/tokens.hpp.
        keys = [attrs.ORTH, attrs.LOWER, attrs.SHAPE, getattr(vocab.vectors, "attr", attrs.ORTH)]
        lexical = [*keys, *_FLAGS, *_SPELLING]
        self._table = join_attrs(self.local_docs, [*lexical, *_ANNOTATIONS])
        if normal:
            _normalise(self._table, vocab, lexical)
        self.orths, self.lowers, self.shapes, self.vector_keys = self._table.T[:4]
        self.native = extension().Tokens(self._table, self.offsets, vocab.strings, _FULL_STOPS)

    def __len__(self) -> int:
        return self.offsets[-1]

    @cached_property
    def is_space(self) -> Flags:
        return self._table[:, 4] != 0

    @property
    def starts(self) -> Flags:
        """Of sentences: those that the Docs have, and guesses where a token's mark is unset."""
        return self.native.starts

    def texts(self, tokens: Indices | slice) -> list[str]:
        return list(map(self.vocab.strings.__getitem__, self.orths[tokens].tolist()))

    def phrases(self, starts: Indices, ends: Indices) -> list[str]:
        """The words of each span, with a space between them."""
        orths, text = self.orths, self.vocab.strings.__getitem__
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return [" ".join(map(text, orths[start:end].tolist())) for start, end in spans]

    def reading(self, context: int, has_topic: bool, has_layout: bool) -> Any:
        """How an encoder goes through the words: see csrc/batch/reading.hpp."""
        reach = _TOPIC_REACH * has_topic
        return extension().Reading(self.native, context, reach, _MAX_PASS, has_layout)


def sentence_starts(doc: Doc) -> Flags:
    return Tokens([doc]).starts


def join_attrs(docs: Sequence[Doc], names: list[Any]) -> np.ndarray:
    """[tokens, attributes], for at least two attributes."""
    tables = [doc.to_array(names) for doc in docs if len(doc)]
    if len(tables) == 1:
        return tables[0]
    return np.concatenate(tables) if tables else np.zeros((0, len(names)), dtype=np.uint64)


def _normalise(table: np.ndarray, vocab: Any, names: list[Any]) -> None:
    is_ascii = table[:, names.index(attrs.IS_ASCII)]
    if np.count_nonzero(is_ascii) == len(table):
        return
    others = np.flatnonzero(is_ascii == 0)
    words = {key: vocab.strings[key] for key in set(table[others, 0].tolist())}
    forms = {key: form for key, word in words.items() if (form := normal_form(word)) != word}
    if forms:
        keys = np.array(sorted(forms), dtype=np.uint64)
        rows = Doc(vocab, [forms[key] for key in keys.tolist()]).to_array(names)
        changed = others[np.isin(table[others, 0], keys)]
        table[changed, : len(names)] = rows[keys.searchsorted(table[changed, 0])]


def _copy(doc: Doc, vocab: Vocab) -> Doc:
    copy = Doc(vocab, [token.text for token in doc], [bool(token.whitespace_) for token in doc])
    values: Any = doc.to_array(_ANNOTATIONS)
    return copy.from_array(_ANNOTATIONS, values) if len(doc) else copy
