"""The papers' encoder as a thinc layer for the `tok2vec` slot."""

import warnings
from typing import Any, cast

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..settings import check_bool, refuse
from .encoder import ENCODER_NAME, check_sizes, forward, static_width
from .frozen import frozen
from .modules.paper_encoder import PaperEncoder
from .shim import ModuleShim
from .word_types import static_vectors, with_zero_digits

# Of tuned embeddings that have no static vectors to take their width from: that of GloVe's.
_WORD_WIDTH = 100
# The text over which contextual states are centred.
_SAMPLE_DOCS, _SAMPLE_TOKENS = 16, 64


@registry.architectures("spacy_nsr.PaperBiLSTM.v1")
def build_paper_encoder(
    width: int = 400,
    depth: int = 2,
    char_width: int = 25,
    char_filters: int = 100,
    input_dropout: bool = False,
    zero_digits: bool = False,
    tune_words: bool = False,
    contextual: Model[list[Doc], list[Floats2d]] | None = None,
) -> Model[list[Doc], list[Floats2d]]:
    """A character CNN and static vectors under a BiLSTM that reads one sentence at a time.

    The defaults are those of Gao and Gormley (2020). `contextual` is a pretrained layer whose
    states the BiLSTM also reads. It is frozen, and runs once for each training Doc.
    """
    sizes = {"width": width, "depth": depth, "char_width": char_width, "char_filters": char_filters}
    flags = {"input_dropout": input_dropout, "zero_digits": zero_digits}
    check_sizes(sizes)
    for name, flag in {**flags, "tune_words": tune_words}.items():
        check_bool(name, flag)
    if contextual is not None and not isinstance(contextual, Model):
        refuse("contextual", contextual, "a layer from Docs to token states, or null for none")
    return Model(
        ENCODER_NAME,
        forward,
        init=init,
        dims={"nO": width},
        layers=[] if contextual is None else [frozen(contextual)],
        shims=[ModuleShim(PaperEncoder)],
        attrs={
            "sizes": {**sizes, **flags},
            "context": 0,
            "tune_words": tune_words,
            "include_static_vectors": True,
            "dropout_rate": 0.0,
        },
    )


def init(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    docs, sizes = X or [], model.attrs["sizes"]
    vector_width = static_width(docs)
    if not vector_width and not model.layers:
        warnings.warn(
            "The papers' encoder has no word vectors, and will score far below the papers. "
            "Give --paths.vectors, or --vectors to spacy-nsr train.",
            stacklevel=2,
        )
    words: set[int] = set()
    if model.attrs["tune_words"]:
        texts = {token.lower_ for doc in docs for token in doc}
        texts = set(map(with_zero_digits, texts)) if sizes["zero_digits"] else texts
        words = {docs[0].vocab.strings.add(text) for text in texts}
    encoder = cast(ModuleShim, model.shims[0]).build(
        **sizes,
        n_words=len(words),
        word_width=vector_width or (_WORD_WIDTH if words else 0),
        vector_width=vector_width,
        contextual_width=sum(layer.initialize(X=docs).get_dim("nO") for layer in model.layers),
    )
    for layer in model.layers:
        sample = [doc[:_SAMPLE_TOKENS].as_doc() for doc in docs[:_SAMPLE_DOCS]]
        mean = model.ops.flatten(layer.predict(sample)).mean(axis=0)
        encoder.contextual_mean.copy_(torch.as_tensor(mean))
    if words:
        keys = np.sort(np.array(list(words), dtype=np.uint64).view(np.int64))
        vectors = static_vectors(keys.view(np.uint64), docs[0].vocab, vector_width)
        encoder.set_words(torch.from_numpy(keys), torch.as_tensor(vectors).any(dim=1))
