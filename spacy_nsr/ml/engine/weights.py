"""The PyTorch modules' weights, rearranged and named as csrc/python/engine.cpp reads them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..modules.dense_heads import DenseHeads
from ..modules.encoder import EPSILON, INPUT_SCALE, Encoder
from ..modules.topic import PRIOR_TOKENS
from ..modules.typed_heads import TypedHeads
from ..word_types import mark_flags


def can_export(encoder: Any, heads: Any, sizes: dict[str, Any]) -> bool:
    """The engine has no heads without hidden units, and no boundary scores."""
    widths = sizes["unary_width"], sizes["transition_width"], sizes["skip_width"]
    suits = isinstance(encoder, Encoder) and all(widths) and not sizes["boundary_scores"]
    return suits and encoder.word_keys.is_cpu and next(heads.parameters()).is_cpu


@torch.no_grad()
def export(encoder: Encoder, heads: DenseHeads | TypedHeads) -> dict[str, Any]:
    """Tables as arrays, linear layers as pairs of a weight and a bias, and a few numbers."""
    named = _typed_heads(heads) if isinstance(heads, TypedHeads) else _dense_heads(heads)
    named |= _encoder(encoder)
    arrays = {
        name: tuple(map(_array, value)) if isinstance(value, tuple) else _array(value)
        for name, value in named.items()
    }
    units = encoder.lstm.layers[0].hidden_size
    numbers = {"input_scale": INPUT_SCALE, "epsilon": EPSILON, "topic_prior": PRIOR_TOKENS}
    return {**arrays, **numbers, "units": units}


def _array(tensor: Tensor) -> np.ndarray:
    array = np.ascontiguousarray(tensor.numpy(force=True))
    if not np.isfinite(array).all():
        raise ValueError(
            "The model's weights are not finite, as after training that diverged. Train it again "
            "with a lower training.optimizer.learn_rate."
        )
    return array


def _encoder(encoder: Any) -> dict[str, Any]:
    named = {"words": encoder.words.weight, "shapes": encoder.shapes.weight}
    for place, filters in enumerate(encoder.char_cnn.weight.chunk(3, dim=1)):
        named[f"trigram{place}"] = encoder.chars.weight @ filters.T
    named["trigram0"] += encoder.char_cnn.bias
    for depth, layer in enumerate(encoder.lstm.layers):
        weights, biases = [], []
        for reverse, (w_input, w_state, b_input, b_state) in enumerate(layer.all_weights):
            named[f"recurrent{2 * depth + reverse}"] = w_state, torch.zeros_like(b_state)
            weights.append(w_input)
            biases.append(b_input + b_state)
        if not depth and encoder.topic is not None:
            weights.append(encoder.topic.projection.weight)
            biases.append(encoder.topic.projection.bias)
        named[f"deeper{depth}" if depth else "types"] = torch.cat(weights), torch.cat(biases)
    combinations = torch.from_numpy(mark_flags(np.arange(2**encoder.n_marks), encoder.n_marks))
    named["marks"] = combinations @ (encoder.mark_embeddings() @ named["types"][0].T)
    return named


def _typed_heads(heads: Any) -> dict[str, Any]:
    named = {
        "hidden": (heads.hidden.weight, heads.hidden.bias),
        "unary": heads.unary.weight_and_bias(),
    }
    for k, head in enumerate(heads.groups.values()):
        named[f"ends{k}"] = head.ends.weight, head.ends.bias
        named[f"table{k}"] = head.weight_and_bias()
    return named


def _dense_heads(heads: Any) -> dict[str, Any]:
    named = {
        "hidden": (heads.unary.hidden.weight, heads.unary.hidden.bias),
        "unary": (heads.unary.weight, heads.unary.bias),
    }
    for k, head in enumerate(heads.groups.values()):
        first, second, larger = head.hidden.weight.chunk(3, dim=1)
        named[f"ends{k}"] = torch.cat([first, second]), torch.zeros(2 * len(first))
        named[f"larger{k}"] = larger, head.hidden.bias
        named[f"table{k}"] = head.weight.flatten(end_dim=1), head.bias.ravel()
    return named
