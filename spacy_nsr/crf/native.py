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
    supported = extension().supported
    name = os.environ.get(SIMD_VARIABLE) or next(reversed(supported))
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
    if isinstance(values, torch.Tensor) and values.is_floating_point():
        values = values.detach().float()  # NumPy has no bfloat16
    return _host_array(values, name, np.float32, "fiub", "real numbers")


def host_indices(values: Any, name: str) -> NDArray[np.int64]:
    array = _host_array(values, name, np.int64, "iu", "integers")
    # The largest uint64 would wrap to -1, which means "unknown".
    if getattr(values, "dtype", None) in (np.uint64, torch.uint64) and (array < 0).any():
        raise ValueError(f"{name} holds an index that is out of range.")
    return array


def _host_array(values: Any, name: str, dtype: type, kinds: str, meaning: str) -> NDArray[Any]:
    array = values.numpy(force=True) if isinstance(values, torch.Tensor) else np.asarray(values)
    if array.size and array.dtype.kind not in kinds:
        raise ValueError(f"{name} must hold {meaning}, but its type is {array.dtype}.")
    array = np.asarray(array, dtype=dtype, order="C")
    return array if array.flags.aligned else array.copy()
