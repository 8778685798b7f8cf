"""Flair embeddings (Akbik et al. 2018) as a thinc layer, for `PaperBiLSTM`'s contextual slot."""

from collections.abc import Callable, Sequence
from itertools import islice, pairwise
from types import ModuleType
from typing import Any, cast

from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..settings import refuse
from ..text import Tokens
from .shim import ModuleShim, full_precision


@registry.architectures("spacy_nsr.Flair.v1")
def build_flair(
    models: Sequence[str] = ("news-forward", "news-backward"),
) -> Model[list[Doc], list[Floats2d]]:
    """The states of character language models, which read one sentence at a time.

    `models` are Flair's names for them, or paths. They are read when training starts, and are then
    saved with the pipeline. They are not trained. Whitespace tokens get zeros.
    """
    if isinstance(models, str) or not models or not all(isinstance(name, str) for name in models):
        refuse("models", models, "a list of the names or paths of Flair's language models")
    _flair_models()  # A missing extra is named before any work.
    return Model(
        "flair",
        forward,
        init=init,
        shims=[ModuleShim("FlairModels")],
        attrs={"models": list(models)},
    )


def _flair_models() -> ModuleType:
    try:
        from .modules import flair_models
    except ModuleNotFoundError as error:
        raise ValueError(
            "spacy_nsr.Flair.v1 needs the flair extra. "
            "Install it from your clone of spacy_nsr: pip install '.[flair]'"
        ) from error
    return flair_models


def init(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    descriptions, weights = _flair_models().fetch(model.attrs["models"])
    cast(ModuleShim, model.shims[0]).build(descriptions=descriptions).load_state_dict(weights)


def forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    module, tokens = cast(ModuleShim, model.shims[0]).module, Tokens(docs)
    width = sum(each.embedding_length for each in module.models)
    states: Any = model.ops.alloc2f(len(tokens), width)
    for part in tokens.reading(context=0, has_topic=False, has_layout=False).passes():
        words = iter(tokens.texts(part.tokens))
        sentences = [list(islice(words, length)) for length in part.lengths]
        with full_precision():
            states[part.tokens] = model.ops.asarray2f(module(sentences).numpy(force=True))
    return [states[start:end] for start, end in pairwise(tokens.offsets)], lambda _: []
