"""The saved weights, rearranged and named as csrc/python/weights.cpp reads them.

Tables are arrays, and linear layers pairs of a weight and a bias. modules/ defines what they mean.
"""

from typing import Any

import numpy as np

from .constants import EPSILON, INPUT_SCALE, TOPIC_PRIOR
from .word_types import mark_flags

Weights = dict[str, np.ndarray]


def export(encoder: Weights, heads: Weights, is_typed: bool, piece_width: int) -> dict[str, Any]:
    if not all(np.isfinite(array).all() for array in (*encoder.values(), *heads.values())):
        raise ValueError(
            "The model's weights are not finite, as after training that diverged. Train it again "
            "with a lower training.optimizer.learn_rate."
        )
    named = _encoder(encoder) | (_typed_heads(heads) if is_typed else _dense_heads(heads))
    named["first"] = _stacked([named.pop("hidden"), named.pop("ends0")])
    units = named["recurrent0"][0].shape[1]
    numbers = {"input_scale": INPUT_SCALE, "epsilon": EPSILON, "topic_prior": TOPIC_PRIOR}
    return {**named, **numbers, "units": units, "piece_width": piece_width}


def _linear(weights: Weights, name: str) -> tuple[np.ndarray, np.ndarray]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


def _stacked(layers: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, ...]:
    """Layers with the same input, as one."""
    return tuple(map(np.concatenate, zip(*layers, strict=True)))


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right.T, summed in doubles so that no BLAS shows in the result."""
    return (left.astype(float) @ right.T.astype(float)).astype(np.float32)


def _encoder(weights: Weights) -> dict[str, Any]:
    named: dict[str, Any] = {"words": weights["words.weight"], "shapes": weights["shapes.weight"]}
    for place, filters in enumerate(np.split(weights["char_cnn.weight"], 3, axis=1)):
        named[f"trigram{place}"] = _product(weights["chars.weight"], filters)
    named["trigram0"] += weights["char_cnn.bias"]
    for depth in range(sum(name.endswith("weight_hh_l0") for name in weights)):
        inputs = []
        for reverse, end in enumerate(["l0", "l0_reverse"]):
            w_input, w_state, b_input, b_state = (
                weights[f"lstm.layers.{depth}.{part}_{end}"]
                for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            )
            named[f"recurrent{2 * depth + reverse}"] = w_state, np.zeros_like(b_state)
            inputs.append((w_input, b_input + b_state))
        if not depth and "topic.projection.weight" in weights:
            inputs.append(_linear(weights, "topic.projection"))
        named[f"deeper{depth}" if depth else "types"] = _stacked(inputs)
    marks = np.vstack([weights[name] for name in ("sentence_start", "layout") if name in weights])
    combinations = mark_flags(np.arange(2 ** len(marks)), len(marks))
    named["marks"] = _product(combinations, _product(named["types"][0], marks))
    return named


def _typed_heads(weights: Weights) -> dict[str, Any]:
    tags = weights["unary.tags"] + weights["unary.types"] + weights["unary.places"]
    rows = np.vstack([weights["unary.outside"], *tags])
    named = {
        "hidden": _linear(weights, "hidden"),
        "unary": (rows[:, :-1], rows[:, -1] + weights["unary.dormant"]),
    }
    for k, head in enumerate(["groups.chain", "groups.skip"]):
        weight, bias = _linear(weights, head)
        named[f"ends{k}"] = _linear(weights, f"{head}.ends")
        named[f"table{k}"] = weight, bias + weights[f"{head}.prior"]
    return named


def _dense_heads(weights: Weights) -> dict[str, Any]:
    named = {"hidden": _linear(weights, "unary.hidden"), "unary": _linear(weights, "unary")}
    for k, head in enumerate(["transition", "skip"]):
        hidden, hidden_bias = _linear(weights, f"{head}.hidden")
        first, second, larger = np.split(hidden, 3, axis=1)
        weight, bias = _linear(weights, head)
        named[f"ends{k}"] = np.vstack([first, second]), np.zeros(2 * len(first), np.float32)
        named[f"larger{k}"] = larger, hidden_bias
        named[f"table{k}"] = weight.reshape(bias.size, -1), bias.ravel()
    return named
