"""The papers' encoder as a thinc layer for the `tok2vec` slot."""

import warnings
from typing import Any, cast

import numpy as np
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, to_numpy
from thinc.compat import torch
from thinc.types import Floats2d

from ..arrays import Flags, Indices
from ..settings import check_bool, check_choice, check_int, check_number, refuse
from .encoder import ENCODER_NAME, check_sizes, forward, static_width
from .frozen import frozen
from .pooling import POOLS, pooled
from .shim import ModuleShim
from .vectors import static_vectors
from .word_types import with_zero_digits

# Of tuned embeddings that have no static vectors to take their width from: that of GloVe's.
_WORD_WIDTH = 100
# The text over which contextual states are centred.
_SAMPLE_DOCS, _SAMPLE_TOKENS = 16, 64
# Rarer words with no vector get no embedding, so that training shows what an unknown word is like.
_FREQUENT = 5

Encoder = Model[list[Doc], list[Floats2d]]


@registry.architectures("spacy_nsr.PaperBiLSTM.v2")
def build_paper_encoder(
    width: int = 400,
    depth: int = 2,
    char_width: int = 25,
    char_filters: int = 100,
    char_layer: bool = True,
    char_dropout: bool = True,
    word_dropout: float = 0.05,
    locked_dropout: bool = True,
    zero_digits: bool = False,
    tune_words: str = "none",
    contextual: Encoder | None = None,
    pooling: str = "none",
) -> Encoder:
    """A character CNN and static vectors under a BiLSTM that reads one sentence at a time.

    The defaults are those of Gao and Gormley (2020); docs/model.md explains each. `contextual` is a
    pretrained layer whose states the BiLSTM also reads. It is frozen, and runs once for each
    training Doc.
    """
    sizes = {"width": width, "depth": depth, "char_width": char_width}
    flags = {
        "char_layer": char_layer,
        "char_dropout": char_dropout,
        "locked_dropout": locked_dropout,
        "zero_digits": zero_digits,
    }
    check_sizes(sizes)
    check_int("char_filters", char_filters, minimum=1 if contextual is None else 0)
    for name, flag in flags.items():
        check_bool(name, flag)
    check_number("word_dropout", word_dropout, maximum=1)
    check_choice("tune_words", tune_words, ("none", "missing", "all"))
    check_choice("pooling", pooling, ("none", *POOLS))
    if not isinstance(contextual, Model) and (contextual is not None or pooling != "none"):
        refuse("contextual", contextual, "a layer from Docs to token states")
    layers = [] if contextual is None else [frozen(contextual)]
    others = {"char_filters": char_filters, "word_dropout": word_dropout, "input_dropout": True}
    return Model(
        ENCODER_NAME,
        forward,
        init=init,
        dims={"nO": width},
        layers=layers if pooling == "none" else [pooled(layers[0], pooling)],
        shims=[ModuleShim("PaperEncoder")],
        attrs={
            "sizes": sizes | flags | others,
            "context": 0,
            "tune_words": tune_words,
            "include_static_vectors": True,
            "dropout_rate": 0.0,
        },
    )


@registry.architectures("spacy_nsr.PaperBiLSTM.v1")
def build_plain_paper_encoder(
    width: int = 400,
    depth: int = 2,
    char_width: int = 25,
    char_filters: int = 100,
    input_dropout: bool = False,
    zero_digits: bool = False,
    tune_words: bool = False,
    contextual: Encoder | None = None,
) -> Encoder:
    """The same with a bare CNN, and no dropout but `input_dropout`, before each LSTM layer."""
    check_bool("input_dropout", input_dropout)
    check_bool("tune_words", tune_words)
    model = build_paper_encoder(
        *(width, depth, char_width, char_filters),
        char_layer=False,
        char_dropout=False,
        word_dropout=0.0,
        locked_dropout=False,
        zero_digits=zero_digits,
        tune_words="all" if tune_words else "none",
        contextual=contextual,
    )
    model.attrs["sizes"]["input_dropout"] = input_dropout
    return model


def init(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    docs, sizes = X or [], model.attrs["sizes"]
    vector_width = static_width(docs)
    if not vector_width and not model.layers:
        warnings.warn(
            "The papers' encoder has no word vectors, and will score far below the papers. "
            "Give --paths.vectors, or --vectors to spacy-nsr train.",
            stacklevel=2,
        )
    keys, has_vector = _tuned_words(docs, model.attrs["tune_words"], sizes["zero_digits"])
    encoder = cast(ModuleShim, model.shims[0]).build(
        **sizes,
        n_words=len(keys),
        word_width=vector_width or (_WORD_WIDTH if len(keys) else 0),
        vector_width=vector_width,
        contextual_width=sum(layer.initialize(X=docs).get_dim("nO") for layer in model.layers),
    )
    for layer in model.layers:
        sample = [doc[:_SAMPLE_TOKENS].as_doc() for doc in docs[:_SAMPLE_DOCS]]
        mean = model.ops.flatten(layer.predict(sample)).mean(axis=0)
        encoder.contextual_mean.copy_(torch.as_tensor(mean))
    if len(keys):
        encoder.set_words(torch.from_numpy(keys), torch.from_numpy(has_vector))


def _tuned_words(docs: list[Doc], which: str | bool, zero_digits: bool) -> tuple[Indices, Flags]:
    """The sorted hashes of the words that get an embedding, and which of them have a vector."""
    if not docs or which in ("none", False):  # A saved v1 layer has a bool.
        return np.zeros(0, np.int64), np.zeros(0, bool)
    vocab, texts = docs[0].vocab, (token.lower_ for doc in docs for token in doc)
    words = map(vocab.strings.add, map(with_zero_digits, texts) if zero_digits else texts)
    keys, counts = np.unique(np.fromiter(words, np.uint64).view(np.int64), return_counts=True)
    vectors = static_vectors(keys.view(np.uint64), vocab, static_width(docs))
    has_vector = to_numpy(vectors).any(axis=1)
    chosen = ~has_vector & (counts >= _FREQUENT) if which == "missing" else slice(None)
    return keys[chosen], has_vector[chosen]
