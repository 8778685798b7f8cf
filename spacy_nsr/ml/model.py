"""The component's model: from a Batch, through any encoder and the factor heads, to Factors."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, cast

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, torch2xp
from thinc.compat import torch
from thinc.types import Floats2d

from ..batch import SKIP, Batch, Factors, make_batch
from ..crf.typed import PLACES
from ..settings import check_bool, check_int, check_number
from ..text import Tokens
from ..threads import limit_torch_threads
from .encoder import ENCODER_NAME, build_encoder, reads_static_vectors
from .listeners import check_states, is_listening
from .shim import ModuleShim, full_precision, require_torch

_INIT_SAMPLE = 10
# Scores in one window: 3,100 dense edges with 18 types, and 10,000 typed ones with 400.
MAX_WINDOW_CELLS = 2**24
# With few scores, time sets the limit: messages take longer to settle in a larger graph.
MAX_WINDOW_EDGES = 2**14
# Scores in one call of the heads. Small windows share a call, and its tables stay in the cache.
_MAX_PART_CELLS = 2**20

Encoder = Model[list[Doc], list[Floats2d]]


def _architecture(kind: str, default_transition_width: int) -> Callable[..., Model]:
    def build(
        tok2vec: Encoder | Mapping[str, Any] | None = None,
        unary_width: int = 128,
        transition_width: int | None = default_transition_width,
        skip_width: int = 64,
        boundary_scores: bool = False,
        hidden_dropout: float = 0.5,
        learn_rate_scale: float = 1.0,
    ) -> Model[Batch, Factors]:
        """Factor heads over an encoder. Where spaCy fills in no `tok2vec`, that is CharBiLSTM.v1.

        A unary head of width 0 is linear, and such a pair head is one table shared by all edges.
        With `transition_width=None` transitions score nothing. `boundary_scores` adds a score for
        the tags that start and end a sentence. Hidden layers drop at `hidden_dropout` times the
        dropout rate. `learn_rate_scale` multiplies the heads' learning rate: a pretrained encoder
        needs a low one.
        """
        check_int("unary_width", unary_width, minimum=0)
        if transition_width is not None:
            check_int("transition_width", transition_width, minimum=0)
        check_int("skip_width", skip_width, minimum=0)
        check_bool("boundary_scores", boundary_scores)
        check_number("hidden_dropout", hidden_dropout, maximum=1)
        check_number("learn_rate_scale", learn_rate_scale, zero=False)
        # spaCy fills in the default encoder only for a config that names the default architecture.
        encoder = tok2vec if isinstance(tok2vec, Model) else build_encoder(**(tok2vec or {}))
        sizes = {
            "unary_width": unary_width,
            "transition_width": transition_width,
            "skip_width": skip_width,
            "boundary_scores": boundary_scores,
            "hidden_dropout": hidden_dropout,
        }
        heads: Model[tuple[Floats2d, Batch], Factors] = Model(
            "nsr_heads",
            heads_forward,
            shims=[ModuleShim(kind, learn_rate_scale)],
            attrs={"sizes": sizes, "dropout_rate": 0.0},
        )
        return Model(
            "nsr_skip_chain",
            forward,
            init=init,
            layers=[encoder, heads],
            refs={"tok2vec": encoder, "heads": heads},
            attrs={"n_tags": 1, "resize_output": resize_output},
        )

    return build


build_dense_skip_chain = _architecture("DenseHeads", default_transition_width=64)
build_typed_skip_chain = _architecture("TypedHeads", default_transition_width=48)
registry.architectures.register("spacy_nsr.SkipChain.v1", func=build_dense_skip_chain)
registry.architectures.register("spacy_nsr.SkipChain.v2", func=build_typed_skip_chain)


def forward(model: Model, batch: Batch | list[Doc], is_train: bool) -> tuple[Factors, Callable]:
    if not isinstance(batch, Batch):  # Docs, as `spacy debug model` gives, get a bare chain.
        links = {SKIP: np.zeros((0, 2), dtype=np.int64)}
        batch = make_batch(Tokens(batch), None, links, max_window_edges(model))
    states, backprop_encoder = _encode(model, batch.tokens, is_train)
    factors, backprop_heads = model.layers[1]((states, batch), is_train)

    def backprop(d_factors: Factors) -> list[Doc]:
        return backprop_encoder(backprop_heads(d_factors))

    return factors, backprop


def predict_in_parts(model: Model, batch: Batch, n_threads: int) -> Iterator[Factors]:
    """`model.predict`, a few windows at a time: a long Doc's scores would not fit together."""
    if not len(batch):
        return
    with own_threads(model, n_threads):
        states, _ = _encode(model, batch.tokens, is_train=False)
    for part in batch.parts(2 * _MAX_PART_CELLS // _cells_per_edge(model)):
        with own_threads(model, n_threads):  # but not while the caller has control
            factors = model.layers[1].predict((states, part))
        yield factors


def own_threads(model: Model, n_threads: int) -> AbstractContextManager:
    """Keep PyTorch to `n_threads`. A transformer is large enough to want the host's choice."""
    require_torch()
    return limit_torch_threads(n_threads) if is_all_ours(model) else nullcontext()


def _encode(model: Model, tokens: Tokens, is_train: bool) -> tuple[Floats2d, Callable]:
    encoder, width = model.layers[0], heads_shim(model).cfg["state_width"]
    docs = tokens.docs if is_listening(encoder) else tokens.local_docs
    states, backprop = encoder(docs, is_train)
    check_states(encoder, docs, states, width, is_train)
    shapes, filled = [rows.shape for rows in states], [rows for rows in states if len(rows)]

    def backprop_joined(d_states: Floats2d) -> list[Doc]:
        d_docs = model.ops.xp.split(d_states, tokens.offsets[1:-1])
        return backprop([d.reshape(shape) for d, shape in zip(d_docs, shapes, strict=True)])

    joined = model.ops.xp.concatenate([model.ops.alloc2f(0, width), *filled])
    return joined, backprop_joined


def heads_forward(
    model: Model, inputs: tuple[Floats2d, Batch], is_train: bool
) -> tuple[Factors, Callable]:
    (all_states, batch), heads = inputs, cast(ModuleShim, model.shims[0]).module
    device = next(heads.parameters()).device
    states = torch.as_tensor(all_states[batch.start : batch.start + len(batch)], device=device)
    edges = {name: torch.as_tensor(ends, device=device) for name, ends in batch.edges.items()}
    dropout = model.attrs["dropout_rate"] if is_train else 0.0
    with torch.inference_mode(not is_train), full_precision():
        unary, tables = heads(states.requires_grad_(is_train), edges, dropout)

    def backprop(d_factors: Factors) -> Floats2d:
        pairs = [(unary, d_factors.unary), *((tables[n], d_factors.tables[n]) for n in tables)]
        learnt = [
            (scores, torch.from_numpy(d).to(device)) for scores, d in pairs if scores.requires_grad
        ]
        with full_precision():
            torch.autograd.backward(*zip(*learnt, strict=True))
        return cast(Floats2d, torch2xp(cast(Any, states.grad)))

    on_host = {name: tables[name].numpy(force=True) for name in batch.edges}
    return Factors(batch, unary.numpy(force=True), on_host), backprop


def init(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    encoder, heads = model.layers
    # Our encoder counts the words of all Docs. Another may run its network on them, so it gets few.
    counts_words = any(node.name == ENCODER_NAME for node in encoder.walk())
    encoder.initialize(X=X if counts_words or X is None else X[:_INIT_SAMPLE])
    heads_shim(model).build(
        **heads.attrs["sizes"], state_width=_state_width(encoder, X), n_tags=model.attrs["n_tags"]
    )


def _state_width(encoder: Model, docs: list[Doc] | None) -> int:
    if encoder.has_dim("nO"):
        return encoder.get_dim("nO")
    # A transformer's pooling layers declare no width; the transformer or its listener does.
    for node in encoder.walk():
        if node.name in ("transformer", "transformer-listener") and node.has_dim("nO"):
            return node.get_dim("nO")
    if docs and not is_listening(encoder):
        return encoder.predict(docs[:1])[0].shape[1]
    raise ValueError(
        "The width of the encoder in model.tok2vec is unknown. If it is a listener, put its "
        "upstream component earlier in the pipeline and initialize that first."
    )


def resize_output(model: Model, n_tags: int) -> Model:
    """Make room for more tags, keeping what the heads know."""
    model.attrs["n_tags"] = n_tags
    shim = heads_shim(model)
    if (smaller := shim.module) is not None:
        shim.build(**{**shim.cfg, "n_tags": n_tags}).inherit(smaller)
        shim.renew_id()
    return model


def relabel_output(model: Model, likeness: np.ndarray) -> None:
    """Give the heads other labels, each a mix of the old ones and then of any fine types."""
    shim = heads_shim(model)
    old, model.attrs["n_tags"] = shim.module, 1 + PLACES * len(likeness)
    sizes = {name: size for name, size in shim.cfg.items() if name != "n_fine_types"}
    heads = shim.build(**{**sizes, "n_tags": model.attrs["n_tags"]})
    heads.blend(old, torch.as_tensor(likeness, device=next(heads.parameters()).device))
    shim.renew_id()


def fine_probabilities(model: Model, batch: Batch) -> np.ndarray:
    """[tokens, fine types], by the second task of a model that has one."""
    heads, features = heads_shim(model).module, []
    with heads.unary.register_forward_pre_hook(lambda _, inputs: features.append(inputs[0])):
        model.predict(batch)
    with torch.inference_mode():
        tags = heads.fine(features[0]).softmax(dim=1)[:, 1:]
        return tags.reshape(len(tags), -1, PLACES).sum(dim=2).numpy(force=True)


def heads_shim(model: Model) -> ModuleShim:
    return cast(ModuleShim, model.layers[1].shims[0])


def is_typed(model: Model) -> bool:
    return heads_shim(model).kind == "TypedHeads"


def is_all_ours(model: Model) -> bool:
    """Whether no other library's encoder is part of the model, or feeds it."""
    return all(node.name.startswith("nsr_") for node in model.walk())


def uses_vectors(model: Model, nlp: Language | None) -> bool:
    """Whether the model, or an encoder that it listens to, reads the static vectors."""
    nodes = list(model.walk())
    pipe: Any
    for _, pipe in nlp.components if nlp else []:
        if any(listener in nodes for listener in getattr(pipe, "listeners", [])):
            nodes += pipe.model.walk()
    return any(
        reads_static_vectors(node) if node.name == ENCODER_NAME else node.name == "static_vectors"
        for node in nodes
    )


def max_window_edges(model: Model) -> int:
    return min(MAX_WINDOW_CELLS // _cells_per_edge(model), MAX_WINDOW_EDGES)


def _cells_per_edge(model: Model) -> int:
    """A dense edge's table, or a typed edge's message."""
    return model.attrs["n_tags"] ** (1 if is_typed(model) else 2)
