"""The way to the C++ extension: loading it, and choosing an instruction set."""

import importlib
import os
from functools import cache
from types import ModuleType
from typing import Any

SIMD_VARIABLE = "SPACY_NSR_SIMD"


@cache
def extension() -> ModuleType:
    try:
        return importlib.import_module("._native", __package__)
    except ImportError as error:
        raise ImportError(
            f"The C++ kernel of spacy_nsr is not built for this Python ({error}). In a checkout, "
            "run `pip install -e .`; elsewhere, reinstall spacy-nsr."
        ) from error


def instruction_sets() -> list[str]:
    """The instruction sets that this machine can run, the fastest last."""
    return list(extension().supported)


def kernels() -> Any:
    """The algorithms as compiled for the fastest instruction set, or for the one asked for."""
    return _kernels(os.environ.get(SIMD_VARIABLE))


@cache
def _kernels(asked: str | None) -> Any:
    supported = extension().supported
    name = asked or next(reversed(supported))
    if name not in supported:
        raise ValueError(
            f"{SIMD_VARIABLE} is {name!r}, which this machine cannot run. "
            f"Unset it, or choose from: {', '.join(supported)}."
        )
    return supported[name]
