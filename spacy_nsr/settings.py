"""Checks for config values, which spaCy hands over without coercing or bounding them."""

import math
from collections.abc import Sequence
from typing import Any, NoReturn


def refuse(name: str, value: Any, allowed: str) -> NoReturn:
    raise ValueError(f"The setting '{name}' is {value!r}, but must be {allowed}.")


def check_int(name: str, value: Any, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < minimum:
        refuse(name, value, f"a whole number of at least {minimum}")


def check_number(name: str, value: Any, maximum: float = math.inf, *, zero: bool = True) -> None:
    """Require a finite number from 0 to `maximum`; with `zero=False`, above 0."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and math.isfinite(value) and 0 <= value <= maximum and (zero or value):
        return
    lower = "of at least 0" if zero else "above 0"
    upper = f" and at most {maximum:g}" if math.isfinite(maximum) else ""
    refuse(name, value, f"a number {lower}{upper}")


def check_bool(name: str, value: Any) -> None:
    if not isinstance(value, bool):
        refuse(name, value, "true or false")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if value not in choices:
        refuse(name, value, "one of " + ", ".join(map(repr, choices)))
