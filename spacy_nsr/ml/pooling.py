"""Pooled contextual embeddings (Akbik et al. 2019), over the mentions in one Doc.

Flair pools over every text that it has read, so that its answer depends on what came before.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from spacy.attrs import ORTH
from spacy.tokens import Doc
from thinc.api import Model, to_numpy
from thinc.types import Floats2d

POOLS: dict[str, np.ufunc] = {"min": np.minimum, "mean": np.add}


def pooled(layer: Model, pooling: str) -> Model[list[Doc], list[Floats2d]]:
    """Each token's state from an untrained `layer`, then the pool of its spelling's states."""
    attrs = {"pooling": pooling}
    return Model("nsr_pooled", forward, init=init, layers=[layer], dims={"nO": None}, attrs=attrs)


def init(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    model.set_dim("nO", 2 * model.layers[0].initialize(X=X).get_dim("nO"))


def forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    outputs, pooling = [], model.attrs["pooling"]
    for doc, states in zip(docs, model.layers[0](docs, is_train)[0], strict=True):
        _, words, counts = np.unique(doc.to_array(ORTH), return_inverse=True, return_counts=True)
        pools: Any = POOLS[pooling].reduceat(
            to_numpy(states)[words.argsort()], counts.cumsum() - counts
        )
        if pooling == "mean":
            pools /= counts[:, None]
        outputs.append(model.ops.xp.hstack([states, model.ops.asarray2f(pools[words])]))
    return outputs, lambda _: []
