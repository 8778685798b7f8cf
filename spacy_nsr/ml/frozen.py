"""A pretrained layer that is not trained, and so has to run only once for each training Doc."""

import hashlib
from collections.abc import Callable
from typing import Any

from spacy.attrs import ORTH, SENT_START, SPACY
from spacy.tokens import Doc
from thinc.api import Model
from thinc.types import Floats2d

FROZEN_NAME = "nsr_frozen"

# 1.4 million tokens of a base-size transformer, or 260,000 of Flair. Others are encoded each time.
_MAX_CACHED_BYTES = 4 << 30


class _Cache:
    """States by their Doc's content. thinc does not save an attribute of a class unknown to it."""

    def __init__(self) -> None:
        self.states: dict[bytes, Floats2d] = {}
        self.room = 0  # Until training starts, so that a pipeline in use keeps nothing.

    def __reduce__(self) -> tuple[type, tuple]:
        return _Cache, ()


def frozen(layer: Model[list[Doc], list[Floats2d]]) -> Model[list[Doc], list[Floats2d]]:
    return Model(
        FROZEN_NAME,
        forward,
        init=init,
        layers=[layer],
        dims={"nO": None},
        attrs={"cache": _Cache()},
    )


def init(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    assert X, "the component always gives a Doc"
    sample = [X[0][:10].as_doc()]
    width = model.layers[0].initialize(X=sample).predict(sample)[0].shape[1]
    model.set_dim("nO", width)
    model.attrs["cache"] = _Cache()


def forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    cache: _Cache = model.attrs["cache"]
    if is_train and not cache.states:
        cache.room = _MAX_CACHED_BYTES
    # One Doc at a time: padding would cost more than batching saves, and memory stays bounded.
    return [_states(model, doc) for doc in docs], lambda _: []


def _states(model: Model, doc: Doc) -> Floats2d:
    if not len(doc):
        return model.ops.alloc2f(0, model.get_dim("nO"))
    cache: _Cache = model.attrs["cache"]
    key = hashlib.blake2b(doc.to_array([ORTH, SPACY, SENT_START]).tobytes()).digest()
    if (states := cache.states.get(key)) is None:
        (states,) = model.layers[0].predict([doc.copy()])  # A transformer annotates its Docs.
        if states.nbytes <= cache.room:
            cache.states[key] = states
            cache.room -= states.nbytes
    return states
