"""From tokens to the inputs of an encoder, computed once for each distinct word."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spacy.strings import get_string_id
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ..arrays import Indices
from ..native import extension
from ..settings import refuse
from ..text import Tokens
from .constants import CHAR_ROWS, SHAPE_ROWS
from .pieces import piece_table
from .vectors import static_vectors

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def frequent_words(tokens: Tokens, limit: int) -> NDArray[np.int64]:
    """The sorted hashes of the most frequent lower-cased words that occur more than once."""
    keys, counts = np.unique(tokens.lowers.astype(np.int64), return_counts=True)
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
    tokens: Tokens, words: Indices, marks: Indices, encoder: Any
) -> tuple[tuple[Any, ...], Indices]:
    """The `WordTypes` of these words as arrays, and each word's index among them."""
    orths, vector_keys = tokens.orths[words], tokens.vector_keys[words]
    # A word with two keys for its static vector counts as two.
    types = np.unique(orths ^ (orths ^ vector_keys) * _MIXER, return_inverse=True)[1]
    keys = types << encoder.n_marks | marks
    _, firsts, indices = np.unique(keys, return_index=True, return_inverse=True)
    examples = words[firsts]
    texts, lowers = tokens.texts(examples), tokens.lowers[examples]
    orths, vector_keys = orths[firsts], vector_keys[firsts]
    if encoder.zero_digits:
        texts = list(map(with_zero_digits, texts))
        lowers = np.array([get_string_id(text.lower()) for text in texts], dtype=np.uint64)
        zeroed = (with_zero_digits(tokens.vocab.strings[key]) for key in vector_keys.tolist())
        vector_keys = np.array(list(map(tokens.vocab.strings.add, zeroed)), dtype=np.uint64)
    if packed := getattr(encoder, "packed", None):
        vectors = packed.look_up(orths, lowers)
    else:
        vectors = static_vectors(vector_keys, tokens.vocab, encoder.vector_width)
    tables = type_tables(encoder.word_keys.numpy(force=True), bool(encoder.piece_width))
    return (
        *tables.describe(texts, lowers, tokens.shapes[examples]),
        vectors,
        mark_flags(marks[firsts], encoder.n_marks),
        np.array([text[0].isupper() for text in texts]),
        lowers.astype(np.int64),
    ), indices


def type_tables(word_keys: Indices, has_pieces: bool = False) -> Any:
    """What finds a word's rows in the tables of characters, words and shapes, and its pieces."""
    pieces = piece_table() if has_pieces else None
    return extension().TypeTables(CHAR_ROWS, SHAPE_ROWS, word_keys, pieces)


def mark_flags(marks: Indices, n_marks: int) -> NDArray[np.float32]:
    return (marks[:, None] >> np.arange(n_marks) & 1).astype(np.float32)


def with_zero_digits(text: str) -> str:
    return re.sub(r"\d", "0", text)
