"""From tokens to the encoder's inputs, computed once for each distinct word."""

import re
from collections.abc import Iterable
from itertools import repeat
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from spacy.attrs import LOWER, ORTH
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import to_numpy
from thinc.types import Floats2d

from ..batch import Tokens
from ..segments import Indices
from ..settings import refuse
from .modules.encoder import CHAR_ROWS, END_MARK, SHAPE_ROWS, START_MARK, Encoder

_HALF_WORD = 7


def frequent_words(docs: Iterable[Doc], limit: int) -> NDArray[np.int64]:
    """The sorted hashes of the most frequent lower-cased words that occur more than once."""
    keys = np.concatenate([np.zeros(0, np.uint64), *(doc.to_array(LOWER) for doc in docs)])
    keys, counts = np.unique(keys.view(np.int64), return_counts=True)
    order = np.argsort(-counts, kind="stable")[:limit]
    return np.sort(keys[order[counts[order] > 1]])


def first_vectors(vocab: Vocab, limit: int) -> tuple[NDArray[np.uint64], np.ndarray]:
    """The hashes and vectors of the table's first words, which by custom are the commonest."""
    vectors = vocab.vectors
    if vectors.mode != "default":
        refuse("packed_vectors", limit, "0 with floret vectors, which have no list of words")
    hashes = sorted(vectors.key2row, key=vectors.key2row.__getitem__)[:limit]
    rows = [vectors.key2row[key] for key in hashes]
    return np.array(hashes, dtype=np.uint64), to_numpy(vectors.data[rows])


def describe(
    tokens: Tokens, words: Indices, marks: Indices, encoder: Encoder
) -> tuple[tuple[Any, ...], Indices]:
    """The `WordTypes` of these words as arrays, and each word's index among them."""
    keys = tokens.types.indices[words] << encoder.n_marks | marks
    _, firsts, indices = np.unique(keys, return_index=True, return_inverse=True)
    examples = words[firsts]
    texts, lowers = tokens.texts(examples), tokens.lowers[examples]
    orths, vector_keys = tokens.orths[examples], tokens.vector_keys[examples]
    if encoder.zero_digits:
        texts = list(map(with_zero_digits, texts))
        lowers = np.array([get_string_id(text.lower()) for text in texts], dtype=np.uint64)
        zeroed = (with_zero_digits(tokens.vocab.strings[key]) for key in vector_keys.tolist())
        vector_keys = np.array(list(map(tokens.vocab.strings.add, zeroed)), dtype=np.uint64)
    if packed := getattr(encoder, "packed", None):
        vectors = packed.look_up(orths, lowers)
    else:
        vectors = static_vectors(vector_keys, tokens.vocab, encoder.vector_width)
    return (
        *table_rows(texts, lowers, tokens.shapes[examples], encoder.word_keys.numpy(force=True)),
        vectors,
        mark_flags(marks[firsts], encoder.n_marks),
        np.array([text[0].isupper() for text in texts]),
        lowers.astype(np.int64),
    ), indices


def table_rows(
    texts: list[str], lowers: NDArray, shapes: NDArray, word_keys: Indices
) -> tuple[Indices, Indices, Indices]:
    """The words' rows in the tables of characters, of words and of shapes."""
    return _spell(texts), _word_rows(lowers, word_keys), (shapes % SHAPE_ROWS).astype(np.int64)


def mark_flags(marks: Indices, n_marks: int) -> NDArray[np.float32]:
    return (marks[:, None] >> np.arange(n_marks) & 1).astype(np.float32)


def with_zero_digits(text: str) -> str:
    return re.sub(r"\d", "0", text)


def _spell(texts: list[str]) -> NDArray[np.int64]:
    """Characters between start and end marks. A long word loses its middle."""
    n = _HALF_WORD
    marked = [START_MARK + (t if len(t) <= 2 * n else t[:n] + t[-n:]) + END_MARK for t in texts]
    codes = np.array(marked, dtype=f"U{2 * n + 2}").view(np.uint32).reshape(-1, 2 * n + 2)
    return (codes % CHAR_ROWS).astype(np.int64)


def _word_rows(lowers: NDArray[np.uint64], keys: NDArray[np.int64]) -> NDArray[np.int64]:
    wanted = lowers.astype(np.int64)
    after = keys.searchsorted(wanted, side="right")
    return np.where(after > keys.searchsorted(wanted), after, 0)


def static_vectors(keys: NDArray, vocab: Vocab, width: int) -> Floats2d:
    """On the device that holds the vocabulary's vectors. `keys` are of the vectors' attribute."""
    if not width:
        return cast(Floats2d, np.zeros((len(keys), 0), dtype=np.float32))
    vectors = vocab.vectors
    if vectors.mode != "default":
        return vectors.get_batch([vocab.strings[key] for key in keys.tolist()])
    find = vectors.key2row.get
    rows = np.fromiter(map(find, keys.tolist(), repeat(-1)), np.int64, len(keys))
    if vectors.attr == ORTH:
        missing = (rows < 0).nonzero()[0]
        texts: list[Any] = [vocab.strings[key] for key in keys[missing].tolist()]
        rows[missing] = [
            find(get_string_id(text.title()), find(get_string_id(text.lower()), -1))
            for text in texts
        ]
    found = vectors.data[rows]
    found[rows < 0] = 0
    return found.astype(np.float32, copy=False)
