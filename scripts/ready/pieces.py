"""Making the package's table of word pieces from multilingual BERT."""

import re
from pathlib import Path

import numpy as np
import safetensors.numpy
from transformers import AutoModel, AutoTokenizer

from spacy_nsr.ml.modules.packed_vectors import quantise
from spacy_nsr.ml.pieces import PIECE_WIDTH
from spacy_nsr.native import extension

_MODEL = "google-bert/bert-base-multilingual-cased"
_SPECIAL = re.compile(r"\[\w+\]|<[ST]>")


def write_table(path: Path) -> None:
    """The pieces' first principal components, with a root mean square of 1."""
    vocabulary = AutoTokenizer.from_pretrained(_MODEL).get_vocab()
    pieces = [
        p for p in sorted(vocabulary, key=vocabulary.__getitem__) if not _SPECIAL.fullmatch(p)
    ]
    table = AutoModel.from_pretrained(_MODEL).get_input_embeddings().weight.detach().numpy()
    rows = table[[vocabulary[piece] for piece in pieces]]
    rows -= rows.mean(axis=0)
    _, axes = np.linalg.eigh(rows.T @ rows)
    reduced = rows @ axes[:, -PIECE_WIDTH:]
    # A random rotation spreads the variance over all places, which each get one byte.
    rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(PIECE_WIDTH, PIECE_WIDTH)))
    codes, runs = quantise((reduced @ rotation / reduced.std()).astype(np.float32))
    key = extension().PieceTable.key
    keys = np.array([key(p.removeprefix("##"), p.startswith("##")) for p in pieces], np.uint64)
    assert len(set(keys.tolist())) == len(pieces), "Two pieces have the same key."
    path.write_bytes(safetensors.numpy.save({"keys": keys, "codes": codes, "runs": runs}))
