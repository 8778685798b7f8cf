"""The way to the C++ extension: loading it, choosing an instruction set and converting arrays."""

import importlib
import os
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .graph import FactorGraph

SIMD_VARIABLE = "SPACY_NSR_SIMD"


@cache
def extension() -> ModuleType:
    try:
        return importlib.import_module("._kernel", __package__)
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


def host_graph(graph: FactorGraph) -> Any:
    """The graph as the kernels take it. Arrays that already suit them are not copied."""
    return extension().Input(
        host_scores(graph.unary, "unary"),
        host_indices(graph.edges, "edges"),
        host_scores(graph.pairwise, "pairwise"),
    )


def host_scores(values: Any, name: str) -> NDArray[np.float32]:
    array = _host_array(values)
    if array.dtype.kind not in "fiub" and array.size:
        raise ValueError(f"{name} must hold real numbers, but its type is {array.dtype}.")
    return _plain(array, np.float32)


def host_indices(values: Any, name: str) -> NDArray[np.int64]:
    array = _host_array(values)
    if array.dtype.kind != "i" and array.size:
        if array.dtype.kind != "u":
            raise ValueError(f"{name} must hold integers, but its type is {array.dtype}.")
        if int(array.max()) >= 2**63:  # it could wrap to -1, which means "unknown"
            raise ValueError(f"{name} holds {array.max()}, which is out of range.")
    return _plain(array, np.int64)


def _host_array(values: Any) -> NDArray[Any]:
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    if values.dtype is torch.bfloat16:  # NumPy has no such type
        values = values.float()
    return values.numpy(force=True)


def _plain(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    array = np.asarray(array, dtype, "C")
    return array if array.flags.aligned else array.copy()
