"""Converting graphs and arrays to what the kernels take."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..native import extension
from .graph import FactorGraph, TypedGraph


def host_graph(graph: FactorGraph) -> Any:
    """The graph as the kernels take it. Arrays that already suit them are not copied."""
    return extension().Input(
        host_scores(graph.unary, "unary"),
        host_indices(graph.edges, "edges"),
        host_scores(graph.pairwise, "pairwise"),
        isinstance(graph, TypedGraph),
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


def host_gold(gold: Any) -> NDArray[np.int64 | np.bool_]:
    """A label for each variable, or a flag for each variable and label."""
    array = _host_array(gold)
    return _plain(array, np.bool_) if array.dtype.kind == "b" else host_indices(array, "gold")


def is_tensor(values: Any) -> bool:
    torch = sys.modules.get("torch")  # whoever has a tensor has imported it
    return torch is not None and isinstance(values, torch.Tensor)


def _host_array(values: Any) -> NDArray[Any]:
    if not is_tensor(values):
        return np.asarray(values)
    if str(values.dtype) == "torch.bfloat16":  # NumPy has no such type
        values = values.float()
    return values.numpy(force=True)


def _plain(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    array = np.asarray(array, dtype, "C")
    return array if array.flags.aligned else array.copy()
