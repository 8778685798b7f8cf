"""Config overrides on the command line, written as for `spacy train`."""

import json
from collections.abc import Iterable
from typing import Any


def read_overrides(arguments: Iterable[str]) -> dict[str, Any]:
    """Read `--section.setting VALUE` and `--section.setting=VALUE`. A value is JSON, or text."""
    overrides = {}
    remaining = iter(arguments)
    for argument in remaining:
        key, equals, text = argument.partition("=")
        if not key.startswith("--") or "." not in key:
            raise ValueError(
                f"'{argument}' is neither an option (see --help) nor a config override, such as "
                f"--training.max_steps 500."
            )
        value = text if equals else next(remaining, None)
        if value is None or value.startswith("--"):
            raise ValueError(f"The override {key} has no value.")
        try:
            overrides[key[2:]] = json.loads(value)
        except ValueError:
            overrides[key[2:]] = value
    return overrides
