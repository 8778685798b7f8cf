"""Flair embeddings (Akbik et al. 2018) as a thinc layer, for `PaperBiLSTM`'s contextual slot."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from types import ModuleType
from typing import Any, cast

from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..batch import Tokens
from ..settings import refuse
from .reading import plan_reading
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
    return Model(
        "flair",
        forward,
        init=init,
        shims=[ModuleShim(_flair_models().FlairModels)],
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
    if not tokens.is_space.all():
        reading = plan_reading(tokens, context=0, has_topic=False, n_marks=1)
        words = tokens.texts(reading.words)
        sentences = [words[start:end] for start, end in pairwise(reading.bounds.tolist())]
        with full_precision():
            states[reading.words] = model.ops.asarray2f(module(sentences).numpy(force=True))
    return [states[start:end] for start, end in pairwise(tokens.offsets.tolist())], lambda _: []
