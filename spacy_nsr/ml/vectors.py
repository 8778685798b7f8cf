"""Word vectors: those of the pipeline, those packed into a model, and telling tables apart."""

import weakref
import zlib
from itertools import repeat
from typing import Any

import numpy as np
from spacy.attrs import ORTH
from spacy.strings import get_string_id
from spacy.vocab import Vocab
from thinc.api import to_numpy

_SAMPLED_ROWS = 16
_WHOLE = ", of all rows "
# By the id of a table and its sampled fingerprint: a reference to the table, and its whole hash.
_whole_hashes: dict[tuple[int, str], tuple[weakref.ref, str]] = {}


def static_vectors(keys: np.ndarray, vocab: Vocab, width: int) -> Any:
    """On the device that holds the vocabulary's vectors. `keys` are of the vectors' attribute."""
    if not width:
        return np.zeros((len(keys), 0), dtype=np.float32)
    vectors = vocab.vectors
    if vectors.mode != "default":
        return vectors.get_batch([vocab.strings[key] for key in keys.tolist()])
    find = vectors.key2row.get
    rows = np.fromiter(map(find, keys.tolist(), repeat(-1)), np.int64, len(keys))
    missing = (rows < 0).nonzero()[0]
    if len(missing) and vectors.attr == ORTH:
        texts: list[Any] = [vocab.strings[key] for key in keys[missing].tolist()]
        rows[missing] = [
            find(get_string_id(text.title()), find(get_string_id(text.lower()), -1))
            for text in texts
        ]
    found = vectors.data[rows]
    found[rows < 0] = 0
    return found.astype(np.float32, copy=False)


def packed_vectors(
    orths: np.ndarray, lowers: np.ndarray, width: int, *packed: np.ndarray
) -> np.ndarray:
    """[words, width]: each word's vector, or else that of its lower case, or else zeros.

    `packed` are the keys, codes and runs of modules/packed_vectors.py.
    """
    keys, codes, runs = packed
    places, n_codes, run = runs.shape
    wanted = np.array([orths, lowers]).astype(np.int32)
    rows = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    found = keys[rows] == wanted
    cells = codes[np.where(found[0], *rows)] + n_codes * np.arange(places)
    vectors = runs.reshape(-1, run).take(cells, axis=0).reshape(len(cells), run * places)
    return vectors[:, :width] * (found[0] | found[1])[:, None]


def fingerprint(vocab: Vocab, rows: int | None = None, whole: bool = True) -> str | None:
    """Of the first `rows` vectors. By default those in use: spaCy adds more when tokens merge.

    A few rows are hashed at every call, and all of them once for each table.
    """
    vectors = vocab.vectors
    if not vectors.size:
        return None
    if rows is None:
        rows = max(vectors.key2row.values(), default=len(vectors) - 1) + 1
    table = vectors.data[:rows]
    sampled = f"{len(table)} x {table.shape[1]}, hash {_hash(table[:: rows // _SAMPLED_ROWS or 1])}"
    if not whole:
        return sampled
    key = id(vectors.data), sampled
    if key not in _whole_hashes:
        forget = weakref.ref(vectors.data, lambda _: _whole_hashes.pop(key, None))
        _whole_hashes[key] = forget, _hash(table)
    return f"{sampled}{_WHOLE}{_whole_hashes[key][1]}"


def has_vectors(vocab: Vocab, expected: str) -> bool:
    """Formats 1 and 2 kept only the sampled part of a fingerprint."""
    return fingerprint(vocab, int(expected.split()[0]), _WHOLE in expected) == expected


def _hash(rows: Any) -> str:
    return f"{zlib.crc32(np.ascontiguousarray(to_numpy(rows), dtype='<f4').data):08x}"
