"""The default encoder as a thinc layer for the `tok2vec` slot."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, cast

import numpy as np
import torch
from spacy.attrs import IS_SPACE
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, to_numpy, torch2xp
from thinc.types import Floats2d

from ..segments import Flags, Indices, changes, cut, sentence_starts
from ..settings import check_bool, check_int, check_number, refuse
from .modules.arrays import Array, suits_numpy
from .modules.encoder import Encoder, WordTypes
from .modules.topic import surroundings
from .shim import ModuleShim
from .word_types import ATTRS, describe, frequent_words

ENCODER_NAME = "nsr_encoder"

# A longer sentence is read in parts, so that text with no boundaries still fills many rows.
_MAX_SEQUENCE = 256
# Tokens in one pass of the network, which bounds the memory that prediction needs.
_MAX_PASS = 16384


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
        shims=[ModuleShim(Encoder)],
        attrs={
            "sizes": {**sizes, **rates, "width": width - topic_width, "topic_width": topic_width},
            "context": context,
            "max_words": max_words,
            "include_static_vectors": include_static_vectors,
            "dropout_rate": 0.0,
        },
    )


def check_sizes(sizes: dict[str, int]) -> None:
    for name, size in sizes.items():
        check_int(name, size)
    if sizes["width"] % 2:
        refuse("width", sizes["width"], "even, since the two directions share it")


def static_width(docs: list[Doc]) -> int:
    return docs[0].vocab.vectors.shape[1] if docs and docs[0].vocab.vectors.size else 0


def init(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    """Choose the words that get an embedding from `X`, and size the layer for its vectors."""
    words = frequent_words(X or [], model.attrs["max_words"])
    vector_width = static_width(X or []) if model.attrs["include_static_vectors"] else 0
    shim = cast(ModuleShim, model.shims[0])
    encoder = shim.build(**model.attrs["sizes"], n_words=len(words), vector_width=vector_width)
    encoder.word_keys.copy_(torch.from_numpy(words))


def forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    ops, sizes = model.ops, [len(doc) for doc in docs]
    states: Any = ops.alloc2f(sum(sizes), model.get_dim("nO"))
    passes = []
    with torch.inference_mode(not is_train):
        for rows, output in _run_passes(model, docs, is_train) if len(states) else ():
            is_tensor = isinstance(output, torch.Tensor)
            states[rows] = torch2xp(output.detach(), ops=ops) if is_tensor else ops.asarray(output)
            if is_train:
                passes.append((rows, output))

    def backprop(d_states: list[Floats2d]) -> list[Doc]:
        if passes:
            gradient: Any = ops.flatten(d_states)
            for rows, output in passes:
                output.backward(torch.as_tensor(gradient[rows], device=output.device))
        return []

    ends = accumulate(sizes)
    return [states[end - size : end] for size, end in zip(sizes, ends, strict=True)], backprop


def _run_passes(model: Model, docs: list[Doc], is_train: bool) -> Iterator[tuple[Indices, Array]]:
    """For each pass, its tokens' places among those of all Docs, and their states.

    The module also gets what its topic needs, or else the states of the model's frozen child.
    """
    encoder = cast(ModuleShim, model.shims[0]).module
    dropout = model.attrs["dropout_rate"] if is_train else 0.0
    device, has_topic = encoder.word_keys.device, model.attrs["sizes"].get("topic_width")
    attrs = np.concatenate([doc.to_array([*ATTRS, IS_SPACE]) for doc in docs if len(doc)])
    tokens = (attrs[:, -1] == 0).nonzero()[0]
    starts = changes(np.concatenate([sentence_starts(doc) for doc in docs]).cumsum()[tokens])
    owners = np.arange(len(docs)).repeat([len(doc) for doc in docs])[tokens]
    lengths = sequence_lengths(starts, owners, model.attrs["context"])
    bounds = [0, *accumulate(lengths.tolist())]
    given = [model.ops.flatten(child(docs, is_train)[0]) for child in model.layers]
    # A topic would end at a cut, so passes divide between Docs if they can.
    choices = [changes(owners)[bounds[:-1]]] if has_topic and len(docs) > 1 else []
    for first, last in cut(lengths, _MAX_PASS, *choices):
        part = slice(bounds[first], bounds[last])
        rows = tokens[part]
        types, indices = describe(attrs[rows, :-1], starts[part], docs[0].vocab, encoder)
        extras = [surroundings(owners[part])] if has_topic else [states[rows] for states in given]
        few = not is_train and suits_numpy(encoder, device, len(rows))
        convert: Callable = to_numpy if few else partial(torch.as_tensor, device=device)
        inputs = WordTypes(*map(convert, types)), convert(indices), lengths[first:last].tolist()
        yield rows, encoder(*inputs, dropout, *map(convert, extras))


def sequence_lengths(starts: Flags, owners: Indices, context: int) -> Indices:
    """Divide tokens, given their sentence starts and Docs, into the sequences that are read."""
    firsts = starts.nonzero()[0]
    sizes = [end - start for start, end in pairwise([*firsts.tolist(), len(starts)])]
    lengths: list[int] = []
    open_owner = None  # the Doc whose next sentence may join the last sequence
    for size, owner in zip(sizes, owners[firsts].tolist(), strict=True):
        if owner == open_owner and lengths[-1] + size <= context:
            lengths[-1] += size
        else:
            parts = -(-size // max(_MAX_SEQUENCE, context))
            lengths += [(size + part) // parts for part in range(parts)]
        open_owner = owner
    return np.array(lengths, dtype=np.int64)
