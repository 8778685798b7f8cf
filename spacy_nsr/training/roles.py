"""What each component of a pipeline does while one of them is trained."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from spacy.language import Language
from spacy.util import load_model_from_config
from thinc.api import Model

from ..ml.frozen import FROZEN_NAME
from ..pipeline import find_recognizer
from ..pipeline.stock_ner import STOCK_FACTORIES

FACTORY = "nsr_ner"


@dataclass(frozen=True)
class Roles:
    """Names of enabled components, in pipeline order."""

    before: list[str]  # Frozen and independent of training, so each Doc needs them only once.
    live: list[str]  # From the first encoder that the recognizer listens to, up to itself.
    trained: list[str]  # Those of `live` whose weights change.
    after: list[str]  # They may change the entities, and so run on the development data.

    @property
    def recognizer(self) -> str:
        return self.live[-1]

    @property
    def annotating(self) -> list[str]:
        return [name for name in self.live if name not in self.trained]


def recognizer_names(nlp: Language) -> list[str]:
    return [name for name in nlp.component_names if nlp.get_pipe_meta(name).factory == FACTORY]


def stock_recognizers(nlp: Language) -> list[str]:
    return [n for n in nlp.component_names if nlp.get_pipe_meta(n).factory in STOCK_FACTORIES]


def recognizer_to_train(nlp: Language, name: str | None) -> str:
    """spaCy's own recognizer is trained only if it is named."""
    if name and name in nlp.pipe_names and name in stock_recognizers(nlp):
        return name
    return find_recognizer(nlp, name).name


def replace_recognizer(nlp: Language, name: str, settings: Mapping[str, Any]) -> None:
    """Put a new component, with no weights and these settings changed, in the old one's place."""
    old: Any = nlp.get_pipe(name)
    config = {**nlp.config.interpolate()["components"][name], **settings}
    new: Any = nlp.replace_pipe(name, config.pop("factory"), config=config)
    new.vocab = old.vocab  # The pipeline's own, not the scratch one that it has during training.


def assign_roles(nlp: Language, recognizer: str, frozen: Collection[str] = ()) -> Roles:
    """Train the recognizer, and any encoder that serves it alone and is not in `frozen`."""
    if recognizer in frozen:
        raise ValueError(f"'{recognizer}' is in training.frozen_components. Take it out to train.")
    upstream = nlp.pipe_names[: nlp.pipe_names.index(recognizer)]
    encoders = encoders_of(nlp, recognizer)
    own = [n for n in encoders if n not in frozen and _listening_to(nlp, n) == [recognizer]]
    first = upstream.index(encoders[0]) if encoders else len(upstream)
    after = [n for n in nlp.pipe_names[len(upstream) + 1 :] if not lacks_weights(nlp.get_pipe(n))]
    has_own_group = bool(getattr(nlp.get_pipe(recognizer), "spans_key", None))
    while after and (has_own_group or not _may_set_entities(nlp, after[-1])):
        after.pop()
    roles = Roles(upstream[:first], [*upstream[first:], recognizer], [*own, recognizer], after)
    for name in [*roles.before, *roles.annotating]:
        if lacks_weights(nlp.get_pipe(name)):
            raise ValueError(
                f"'{name}' has no weights and would stay frozen. Take it from a trained pipeline, "
                f"or train it together with '{recognizer}' through `spacy train`."
            )
    return roles


def _may_set_entities(nlp: Language, name: str) -> bool:
    """Few users' components declare what they assign, and `span_ruler` declares too little."""
    meta = nlp.get_pipe_meta(name)
    if meta.factory == FACTORY:
        return not nlp.get_pipe(name).spans_key  # type: ignore[attr-defined]
    declares_nothing = not (meta.assigns or meta.retokenizes)
    return "doc.ents" in meta.assigns or declares_nothing or meta.factory == "span_ruler"


def encoders_of(nlp: Language, recognizer: str) -> list[str]:
    """The enabled components to which it listens."""
    earlier = nlp.component_names[: nlp.component_names.index(recognizer)]
    upstream = [name for name in earlier if name not in nlp.disabled]
    encoders = [name for name in upstream if recognizer in _listening_to(nlp, name)]
    if listeners(nlp.get_pipe(recognizer)) and not encoders:
        raise ValueError(
            f"'{recognizer}' listens to an encoder, but none of the enabled components before it "
            f"is that encoder: {upstream}. Add or enable its tok2vec or transformer."
        )
    return encoders


def with_own_encoder(source: Language, name: str) -> Language:
    """The pipeline or, if the component listens, a copy in which it holds that encoder itself."""
    if not listeners(source.get_pipe(name)):
        return source
    copy = load_model_from_config(source.config, vocab=source.vocab)
    copy.from_bytes(source.to_bytes(exclude=["vocab"]), exclude=["vocab"])
    copy.replace_listeners(encoders_of(copy, name)[-1], name, ["model.tok2vec"])
    return copy


def nodes(pipe: Any) -> list[Model]:
    model = getattr(pipe, "model", None)
    return list(model.walk()) if isinstance(model, Model) else []


def listeners(pipe: Any) -> list[Any]:
    return [node for node in nodes(pipe) if hasattr(node, "upstream_name")]


def _listening_to(nlp: Language, encoder: str) -> list[str]:
    """Disabled components count too: they need the encoder as it is when they are enabled."""
    pipe: Any = nlp.get_pipe(encoder)
    if not hasattr(pipe, "find_listeners"):
        return []
    linked, pipe.listener_map = pipe.listener_map, {}
    try:
        for _, later in nlp.components[nlp.component_names.index(encoder) + 1 :]:
            pipe.find_listeners(later)
        return list(pipe.listener_map)
    finally:
        pipe.listener_map = linked


def lacks_weights(pipe: Any) -> bool:
    if hasattr(pipe, "is_trained"):
        return not pipe.is_trained
    for node in nodes(pipe):
        if any(node.has_param(name) is None for name in node.param_names):
            return True
        # A transformer has no thinc parameters, and learns its width from its weights.
        if node.name == "transformer" and node.has_dim("nO") is None:
            return True
    return False


def default_config(nlp: Language, recognizer: str) -> str:
    """The config to train by. The usual learning rate would ruin a pretrained transformer."""
    own = [n for n in encoders_of(nlp, recognizer) if _listening_to(nlp, n) == [recognizer]]
    layers = [node for name in [*own, recognizer] for node in nodes(nlp.get_pipe(name))]
    frozen = [inner for node in layers if node.name == FROZEN_NAME for inner in node.walk()]
    has_transformer = any(node.name == "transformer" and node not in frozen for node in layers)
    return "nsr_transformer" if has_transformer else "nsr"


def clear_listeners(pipe: Any) -> None:
    """A listener keeps its last batch, which cannot be pickled and fails once it is frozen."""
    for listener in listeners(pipe):
        listener.receive(None, None, None)
