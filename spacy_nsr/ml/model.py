"""The component's model: any encoder, and the factor heads over its states."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, to_numpy, torch2xp
from thinc.types import Floats2d

from ..settings import check_bool, check_int, check_number
from .encoder import ENCODER_NAME
from .modules.arrays import suits_numpy
from .modules.heads import FactorHeads
from .shim import ModuleShim

_INIT_SAMPLE = 10


class Tables(NamedTuple):
    """Factor scores, or their gradients. Always on the host, where the kernel works."""

    unary: np.ndarray  # [tokens, L]
    transitions: np.ndarray  # [T, L, L]
    skips: np.ndarray  # [S, L, L]


# Token states [tokens, width], transition edges [T, 2] and skip edges [S, 2].
HeadsInput = tuple[Floats2d, np.ndarray, np.ndarray]


@registry.architectures("spacy_nsr.SkipChain.v1")
def build_skip_chain(
    tok2vec: Model[list[Doc], list[Floats2d]],
    unary_width: int = 128,
    transition_width: int | None = 64,
    skip_width: int = 64,
    boundary_scores: bool = False,
    hidden_dropout: float = 0.5,
    learn_rate_scale: float = 1.0,
) -> Model[list[Doc], list[Floats2d]]:
    """Factor heads over an encoder.

    A unary head of width 0 is linear, and such a pair head is one table shared by all edges. With
    `transition_width=None` transitions score nothing. `boundary_scores` adds a score for the tags
    that start and end a sentence. Hidden layers drop at `hidden_dropout` times the dropout rate.
    `learn_rate_scale` multiplies the heads' learning rate: a pretrained encoder needs a low one.

    Calling the model gives token states. The component then calls the "heads" layer on a few
    windows at a time, since a long Doc's tables would not fit in memory together.
    """
    check_int("unary_width", unary_width, minimum=0)
    if transition_width is not None:
        check_int("transition_width", transition_width, minimum=0)
    check_int("skip_width", skip_width, minimum=0)
    check_bool("boundary_scores", boundary_scores)
    check_number("hidden_dropout", hidden_dropout, maximum=1)
    check_number("learn_rate_scale", learn_rate_scale, zero=False)
    sizes = {
        "unary_width": unary_width,
        "transition_width": transition_width,
        "skip_width": skip_width,
        "boundary_scores": boundary_scores,
        "hidden_dropout": hidden_dropout,
    }
    heads: Model[HeadsInput, Tables] = Model(
        "nsr_heads",
        heads_forward,
        shims=[ModuleShim(FactorHeads, learn_rate_scale)],
        attrs={"sizes": sizes, "dropout_rate": 0.0},
    )
    return Model(
        "nsr_skip_chain",
        forward,
        init=init,
        layers=[tok2vec, heads],
        refs={"tok2vec": tok2vec, "heads": heads},
        attrs={"n_tags": 1, "resize_output": resize_output},
    )


def forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    return model.layers[0](docs, is_train)


def init(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    encoder, heads = model.layers
    # Ours counts words in all Docs. Others may run on what they are given, so they get few.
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
    if docs and not any(hasattr(node, "upstream_name") for node in encoder.walk()):
        return encoder.predict(docs[:1])[0].shape[1]
    raise ValueError(
        "The width of the encoder in model.tok2vec is unknown. If it is a listener, put its "
        "upstream component earlier in the pipeline and initialize that first."
    )


def heads_shim(model: Model) -> ModuleShim:
    return cast(ModuleShim, model.layers[1].shims[0])


def resize_output(model: Model, n_tags: int) -> Model:
    """Make room for more tags, keeping what the heads know."""
    model.attrs["n_tags"] = n_tags
    shim = heads_shim(model)
    if (smaller := shim.module) is not None:
        shim.build(**{**shim.cfg, "n_tags": n_tags}).inherit(smaller)
        shim.renew_id()
    return model


def heads_forward(model: Model, inputs: HeadsInput, is_train: bool) -> tuple[Tables, Callable]:
    heads = cast(ModuleShim, model.shims[0]).module
    device = heads.unary.bias.device
    if not is_train and suits_numpy(heads, device, len(inputs[0])):
        with torch.inference_mode():
            return Tables(*heads(to_numpy(inputs[0]), *inputs[1:], 0.0)), lambda _: None
    states = torch.as_tensor(inputs[0], device=device).requires_grad_(is_train)
    transitions, skips = (torch.as_tensor(edges, device=device) for edges in inputs[1:])
    with torch.inference_mode(not is_train):
        outputs = heads(states, transitions, skips, model.attrs["dropout_rate"] if is_train else 0)

    def backprop(d_tables: Tables) -> Floats2d:
        learnt = [k for k, table in enumerate(outputs) if table.requires_grad]
        gradients = [torch.from_numpy(d_tables[k]).to(device) for k in learnt]
        torch.autograd.backward([outputs[k] for k in learnt], gradients)
        return cast(Floats2d, torch2xp(cast(torch.Tensor, states.grad)))

    return Tables(*(table.numpy(force=True) for table in outputs)), backprop
