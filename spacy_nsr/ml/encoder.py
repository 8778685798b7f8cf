"""The default encoder as a thinc layer for the `tok2vec` slot."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, cast

import numpy as np
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, torch2xp
from thinc.compat import torch
from thinc.types import Floats2d

from ..arrays import Indices
from ..settings import check_bool, check_int, check_number, refuse
from ..text import Tokens
from .pieces import PIECE_WIDTH
from .shim import ModuleShim, full_precision
from .word_types import describe, first_vectors, frequent_words

ENCODER_NAME = "nsr_encoder"


@registry.architectures("spacy_nsr.CharBiLSTM.v1")
def build_encoder(
    width: int = 288,
    depth: int = 1,
    context: int = 64,
    char_filters: int = 128,
    word_width: int = 32,
    max_words: int = 10000,
    topic_width: int = 32,
    word_dropout: float = 0.1,
    name_dropout: float = 0.2,
    include_static_vectors: bool = True,
) -> Model[list[Doc], list[Floats2d]]:
    """A character CNN, word and shape embeddings and any static vectors, under a BiLSTM.

    The BiLSTM reads as many whole sentences together as fit in `context` tokens, and passes over
    whitespace tokens, whose states are zero. `width` is that of the output: `topic_width` values
    that sum up the text around each token, and the BiLSTM's two directions.
    """
    sizes = {
        "width": width,
        "depth": depth,
        "char_filters": char_filters,
        "word_width": word_width,
    }
    check_sizes(sizes)
    check_int("context", context, minimum=0)
    check_int("max_words", max_words, minimum=0)
    check_int("topic_width", topic_width, minimum=0)
    if topic_width >= width or topic_width % 2:
        refuse(
            "topic_width", topic_width, f"even and less than 'width' ({width}), which includes it"
        )
    rates = {"word_dropout": word_dropout, "name_dropout": name_dropout}
    for name, rate in rates.items():
        check_number(name, rate, maximum=1)
    check_bool("include_static_vectors", include_static_vectors)
    return Model(
        ENCODER_NAME,
        forward,
        init=init,
        dims={"nO": width},
        shims=[ModuleShim("Encoder")],
        attrs={
            "sizes": {**sizes, **rates, "width": width - topic_width, "topic_width": topic_width},
            "context": context,
            "max_words": max_words,
            "include_static_vectors": include_static_vectors,
            "dropout_rate": 0.0,
        },
    )


@registry.architectures("spacy_nsr.CharBiLSTM.v2")
def build_layout_encoder(
    width: int = 192,
    depth: int = 1,
    context: int = 64,
    char_filters: int = 128,
    word_width: int = 32,
    max_words: int = 10000,
    topic_width: int = 32,
    word_dropout: float = 0.1,
    name_dropout: float = 0.2,
    include_static_vectors: bool = True,
    packed_vectors: int = 0,
    neighbour_weight: float = 0.1,
) -> Model[list[Doc], list[Floats2d]]:
    """The same, but narrower by default, and told of the line breaks and tabs around each word.

    With `packed_vectors`, initialising copies that many words' static vectors into the model,
    compressed. It then works in a pipeline with any vectors, or none. `neighbour_weight` is that of
    a second loss in training with dropout, for which one layer tells each word's neighbours.
    """
    check_int("packed_vectors", packed_vectors, minimum=0)
    check_number("neighbour_weight", neighbour_weight)
    sizes = width, depth, context, char_filters, word_width, max_words, topic_width
    model = build_encoder(*sizes, word_dropout, name_dropout, include_static_vectors)
    model.attrs["sizes"] |= {"layout": True, "neighbour_weight": neighbour_weight}
    model.attrs["packed_vectors"] = packed_vectors
    return model


@registry.architectures("spacy_nsr.CharBiLSTM.v3")
def build_piece_encoder(
    width: int = 192,
    depth: int = 1,
    context: int = 64,
    char_filters: int = 128,
    word_width: int = 32,
    max_words: int = 10000,
    topic_width: int = 32,
    word_dropout: float = 0.1,
    name_dropout: float = 0.2,
    include_static_vectors: bool = True,
    packed_vectors: int = 0,
    neighbour_weight: float = 0.1,
) -> Model[list[Doc], list[Floats2d]]:
    """The same, but it reads each word in its normal form, and with the vector of its pieces."""
    sizes = width, depth, context, char_filters, word_width, max_words, topic_width
    model = build_layout_encoder(
        *sizes, word_dropout, name_dropout, include_static_vectors, packed_vectors, neighbour_weight
    )
    model.attrs["sizes"]["piece_width"] = PIECE_WIDTH
    model.attrs["normal_forms"] = True
    return model


def reads_normal_forms(encoder: Model) -> bool:
    return encoder.attrs.get("normal_forms", False)


def reads_static_vectors(encoder: Model) -> bool:
    """Whether one of our encoders depends on the pipeline's vectors."""
    return encoder.attrs["include_static_vectors"] and not encoder.attrs.get("packed_vectors")


def check_sizes(sizes: dict[str, int]) -> None:
    for name, size in sizes.items():
        check_int(name, size)
    if sizes["width"] % 2:
        refuse("width", sizes["width"], "even, since the two directions share it")


def static_width(docs: list[Doc]) -> int:
    return docs[0].vocab.vectors.shape[1] if docs and docs[0].vocab.vectors.size else 0


def init(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    """Choose the words that get an embedding from `X`, and size the layer for its vectors."""
    words = frequent_words(
        Tokens(X or [], normal=reads_normal_forms(model)), model.attrs["max_words"]
    )
    vector_width = static_width(X or []) if model.attrs["include_static_vectors"] else 0
    shim = cast(ModuleShim, model.shims[0])
    sizes = {**model.attrs["sizes"], "n_words": len(words), "vector_width": vector_width}
    if X and vector_width and (n_packed := model.attrs.get("packed_vectors")):
        hashes, vectors = first_vectors(X[0].vocab, n_packed)
        encoder = shim.build(**sizes, n_packed=len(hashes))
        encoder.packed.pack(hashes, vectors)
    else:
        encoder = shim.build(**sizes)
    encoder.word_keys.copy_(torch.from_numpy(words))


def forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    ops, tokens = model.ops, Tokens(docs, normal=reads_normal_forms(model))
    states: Any = ops.alloc2f(len(tokens), model.get_dim("nO"))
    passes = []
    with full_precision(), torch.inference_mode(not is_train):
        for rows, output in _run_passes(model, tokens, is_train) if len(tokens) else ():
            states[rows] = torch2xp(output.detach(), ops=ops)
            if is_train:
                passes.append((rows, output))

    def backprop(d_states: list[Floats2d]) -> list[Doc]:
        if passes:
            gradient: Any = ops.flatten(d_states)
            with full_precision():
                for rows, output in passes:
                    output.backward(torch.as_tensor(gradient[rows], device=output.device))
        return []

    return [states[start:end] for start, end in pairwise(tokens.offsets)], backprop


def _run_passes(model: Model, tokens: Tokens, is_train: bool) -> Iterator[tuple[Indices, Any]]:
    """For each pass, its words' places among the tokens, and their states.

    The module also gets what its topic needs, or else the states of the model's frozen child.
    """
    from .modules.encoder import WordTypes

    encoder = cast(ModuleShim, model.shims[0]).module
    dropout = model.attrs["dropout_rate"] if is_train else 0.0
    has_topic = bool(model.attrs["sizes"].get("topic_width"))
    reading = tokens.reading(model.attrs["context"], has_topic, encoder.n_marks > 1)
    given = [model.ops.flatten(child(tokens.local_docs, is_train)[0]) for child in model.layers]
    convert = partial(torch.as_tensor, device=encoder.word_keys.device)
    for part in reading.passes():
        types, indices = describe(tokens, part.tokens, part.marks, encoder)
        reach = np.array([part.firsts, part.lasts])
        extras = [reach] if has_topic else [states[part.tokens] for states in given]
        inputs = WordTypes(*map(convert, types)), convert(indices), part.lengths
        yield part.tokens, encoder(*inputs, dropout, *map(convert, extras))
