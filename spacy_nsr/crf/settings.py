"""Checks of the scalar arguments, which the kernels take on trust."""

import math
from numbers import Integral, Real

_LARGEST_COUNT = 2**31 - 1


def count(name: str, value: int, lowest: int) -> int:
    if not isinstance(value, (int, Integral)) or not lowest <= value <= _LARGEST_COUNT:
        raise ValueError(
            f"{name} must be an integer from {lowest} to {_LARGEST_COUNT}, but it is {value!r}."
        )
    return int(value)


def number(name: str, value: float, lowest: float, highest: float = math.inf) -> float:
    if not (isinstance(value, (float, Real)) and lowest <= value <= highest and value < math.inf):
        limits = f"from {lowest:g} to {highest:g}" if highest < math.inf else f">= {lowest:g}"
        raise ValueError(f"{name} must be a finite number {limits}, but it is {value!r}.")
    return float(value)


def temperature(value: float) -> float:
    """Within these limits, scores divided by the temperature still fit in float32."""
    return number("temperature", value, 1e-6, 1e6)


def seed(value: int) -> int:
    if not isinstance(value, (int, Integral)):
        raise ValueError(f"seed must be an integer, but it is {value!r}.")
    return int(value) % 2**64
