"""From tokens to the encoder's inputs, computed once for each distinct word."""

import re
from collections.abc import Iterable
from typing import cast

import numpy as np
from numpy.typing import NDArray
from spacy.attrs import LOWER, ORTH, SHAPE
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.types import Floats2d

from ..segments import Flags, Indices
from .modules.encoder import CHAR_ROWS, END_MARK, SHAPE_ROWS, START_MARK, Encoder, WordTypes

ATTRS = [ORTH, LOWER, SHAPE]
_HALF_WORD = 7


def frequent_words(docs: Iterable[Doc], limit: int) -> NDArray[np.int64]:
    """The sorted hashes of the most frequent lower-cased words that occur more than once."""
    keys = np.concatenate([np.zeros(0, np.uint64), *(doc.to_array(LOWER) for doc in docs)])
    keys, counts = np.unique(keys.view(np.int64), return_counts=True)
    order = np.argsort(-counts, kind="stable")[:limit]
    return np.sort(keys[order[counts[order] > 1]])


def describe(
    attrs: np.ndarray, starts: Flags, vocab: Vocab, encoder: Encoder
) -> tuple[WordTypes, Indices]:
    """For tokens' `ATTRS` and sentence starts, the word types and each token's index among them."""
    keys = np.where(starts, ~attrs[:, 0], attrs[:, 0])
    _, firsts, tokens = np.unique(keys, return_index=True, return_inverse=True)
    orths, lowers, shapes = attrs[firsts].T
    strings = vocab.strings
    texts = [strings[orth] for orth in orths.tolist()]
    if encoder.zero_digits:
        texts = list(map(with_zero_digits, texts))
        spellings = [(get_string_id(text), get_string_id(text.lower())) for text in texts]
        orths, lowers = np.array(spellings, dtype=np.uint64).T
    types = WordTypes(
        chars=_spell(texts),
        words=_word_rows(lowers, encoder.word_keys.numpy(force=True)),
        shapes=(shapes % SHAPE_ROWS).astype(np.int64),
        vectors=static_vectors(texts, orths, vocab, encoder.vector_width),
        starts=starts[firsts].astype(np.float32),
        capitals=np.array([text[0].isupper() for text in texts]),
        lowers=lowers.astype(np.int64),
    )
    return types, tokens


def with_zero_digits(text: str) -> str:
    return re.sub(r"\d", "0", text)


def _spell(texts: list[str]) -> NDArray[np.int64]:
    """Characters between start and end marks. A long word loses its middle."""
    n = _HALF_WORD
    marked = [START_MARK + (t if len(t) <= 2 * n else t[:n] + t[-n:]) + END_MARK for t in texts]
    codes = np.array(marked, dtype=f"U{2 * n + 2}").view(np.uint32).reshape(len(texts), -1)
    return (codes % CHAR_ROWS).astype(np.int64)


def _word_rows(lowers: NDArray[np.uint64], keys: NDArray[np.int64]) -> NDArray[np.int64]:
    wanted = lowers.astype(np.int64)
    after = keys.searchsorted(wanted, side="right")
    return np.where(after > keys.searchsorted(wanted), after, 0)


def static_vectors(texts: list[str], orths: NDArray, vocab: Vocab, width: int) -> Floats2d:
    """On the device that holds the vocabulary's vectors."""
    if not width:
        return cast(Floats2d, np.zeros((len(texts), 0), dtype=np.float32))
    vectors = vocab.vectors
    if vectors.mode != "default":
        return vectors.get_batch(orths.tolist())
    key2row = vectors.key2row
    rows = np.array([key2row.get(orth, -1) for orth in orths.tolist()])
    for k in (rows < 0).nonzero()[0].tolist():
        spellings = (get_string_id(text) for text in (texts[k].title(), texts[k].lower()))
        rows[k] = next((key2row[key] for key in spellings if key in key2row), -1)
    found = vectors.data[rows]
    found[rows < 0] = 0
    return found.astype(np.float32, copy=False)
