"""A thinc optimizer's state as named arrays that another process can read back.

Thinc keys the state by (id, parameter name). Ids count the layers and shims that the process has
made so far, so each is replaced by its owner's place in the model's tree.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from thinc.api import Model, Optimizer, get_current_ops, to_numpy

_TABLES = ("mom1", "mom2", "averages", "nr_update")


def optimizer_to_arrays(optimizer: Optimizer, models: Sequence[Model]) -> dict[str, np.ndarray]:
    layers, shims = _places(models)
    arrays = {}
    for table in _TABLES:
        for (owner, name), value in (getattr(optimizer, table) or {}).items():
            # Layers and shims are counted apart, so an id alone does not say which it is.
            place = layers.get((owner, name)) or shims[owner]
            arrays[f"{table}:{place}:{name}"] = np.asarray(to_numpy(value), order="C")
    return arrays


def optimizer_from_arrays(
    optimizer: Optimizer, models: Sequence[Model], arrays: Mapping[str, Any]
) -> None:
    layers, shims = _places(models)
    owners = {place: owner for (owner, _), place in layers.items()}
    owners |= {place: owner for owner, place in shims.items()}
    for key, array in arrays.items():
        table, place, name = key.split(":", 2)
        if getattr(optimizer, table) is not None:
            value = int(array) if table == "nr_update" else get_current_ops().asarray(array.copy())
            getattr(optimizer, table)[owners[place], name] = value


def _places(models: Sequence[Model]) -> tuple[dict[tuple[int, str], str], dict[int, str]]:
    layers: dict[tuple[int, str], str] = {}
    shims: dict[int, str] = {}
    for i, model in enumerate(models):
        for j, node in enumerate(model.walk()):
            layers |= {(node.id, name): f"{i}.{j}" for name in node.param_names}
            shims |= {shim.id: f"{i}.{j}.{k}" for k, shim in enumerate(node.shims)}
    return layers, shims
