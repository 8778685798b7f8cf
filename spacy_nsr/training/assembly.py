"""Building the pipeline that `spacy-nsr train` trains: from a config, or on top of a base."""

import logging
from collections.abc import Mapping
from typing import Any

from spacy import util
from spacy.language import Language
from spacy.training.initialize import load_vectors_into_model
from thinc.api import Adam, Config

from ..config import load_config
from ..pipeline.skip_edges import no_edges
from ..pretrained import NAMES, load, locate
from .roles import FACTORY, lacks_weights, recognizer_names, stock_recognizers

logger = logging.getLogger(__name__)


def from_config(config: Config) -> Language:
    """The config's pipeline, with its vectors, tokenizer and rules loaded but no new weights."""
    sourced = util.get_sourced_components(config)
    for block in sourced.values():
        block["source"] = str(locate(block["source"]))
    try:
        nlp = util.load_model_from_config(config, auto_fill=True)
    except ImportError as error:  # an unknown language, or one whose tokenizer is not installed
        raise ValueError(str(error)) from error
    leave = [name for name, pipe in nlp.pipeline if name in sourced or lacks_weights(pipe)]
    with nlp.select_pipes(disable=leave):
        nlp.initialize(sgd=Adam())  # Unused; spaCy's own would fail on a config's variables.
    return nlp


def like_start(start: Language, config: str, overrides: Mapping[str, Any]) -> Language:
    """The config's pipeline with the start's tokenizer, unless the overrides ask for another."""
    has_own = any(key.startswith("nlp.tokenizer") for key in overrides)
    if has_own or overrides.get("nlp.lang", start.lang) != start.lang:
        return from_config(load_config(config, {"nlp.lang": start.lang, **overrides}))
    tokenizer = start.config.interpolate()["nlp"]["tokenizer"]
    theirs = {"nlp.lang": start.lang, "nlp.tokenizer": tokenizer}
    nlp = from_config(load_config(config, {**theirs, **overrides}))
    tokenizers: Any = nlp.tokenizer, start.tokenizer
    tokenizers[0].from_bytes(tokenizers[1].to_bytes(exclude=["vocab"]), exclude=["vocab"])
    return nlp


def inside_base(
    base: Language, config: str, overrides: Mapping[str, Any], vectors: str | None
) -> Language:
    """The base, ready to be trained: with a recognizer of ours, and with spaCy's disabled."""
    _disown(base)
    if vectors:
        _add_vectors(base, vectors)
    if not recognizer_names(base):
        _add_recognizer(base, load_config(config, overrides))
    _disable_stock_ner(base)
    return base


def component_to_train(nlp: Language) -> str | None:
    """spaCy's recognizer, in a config that has none of ours. None leaves the choice to `fit`."""
    return None if recognizer_names(nlp) else next(iter(stock_recognizers(nlp)), None)


def find_vectors(name: str) -> str:
    if name in NAMES:
        logger.warning(f"{name} keeps its word vectors in its model. Use --start-from to get them.")
    return str(locate(name))


def reconfigure(nlp: Language, name: str, settings: Mapping[str, Any]) -> None:
    """Change a recognizer's settings in place, since the caller may hold the component."""
    pipe: Any = nlp.get_pipe(name)
    for key, value in util.registry.resolve(dict(settings)).items():
        setattr(pipe, key, value)
    pipe.skip_edges = pipe.skip_edges or no_edges
    nlp.get_pipe_config(name).update(settings)


def credit(nlp: Language, source: Language) -> None:
    """List a pipeline among the `sources` in the meta."""
    meta = source.meta
    entry = {"name": _title(source), "url": meta["url"], "license": meta["license"]}
    nlp.meta["sources"] = [*nlp.meta.get("sources", []), entry]


def _title(nlp: Language) -> str:
    return f"{nlp.meta['lang']}_{nlp.meta['name']} {nlp.meta['version']}"


def _add_recognizer(nlp: Language, config: Config) -> None:
    """Add the config's components that the base lacks, in the place of its `ner` or last."""
    components: Mapping[str, Any] = config.interpolate()["components"]
    if not any(block.get("factory") == FACTORY for block in components.values()):
        raise ValueError(f'The config has no component with factory = "{FACTORY}".')
    previous = next(reversed(stock_recognizers(nlp)), None)
    for name in config["nlp"]["pipeline"]:
        if name in nlp.component_names:
            logger.info("Using the base's own '%s', not the config's.", name)
            continue
        block = dict(components[name])
        if "source" in block:
            source = load(block["source"])
            nlp.add_pipe(block.get("component", name), name, source=source, after=previous)
        else:
            nlp.add_pipe(block.pop("factory"), name, config=block, after=previous)
        previous = name
    # Packaged under the base's name, it would replace the base when installed.
    nlp.meta["name"] += "_nsr"


def _disown(nlp: Language) -> None:
    """Make a base's meta describe the pipeline trained from it, with the base as its source."""
    description = f"nsr_ner, trained inside {_title(nlp)}."
    nlp.meta["sources"] = []
    credit(nlp, nlp)
    nlp.meta.update(dict.fromkeys(["author", "email", "url", "license"], ""))
    nlp.meta.update(version="0.0.0", description=description)


def _disable_stock_ner(nlp: Language) -> None:
    for name in stock_recognizers(nlp):
        if name not in nlp.disabled:
            nlp.disable_pipe(name)
            logger.info(
                "Disabled the base's '%s', whose guesses would bind %s. Its labels go with it, "
                "but for those in your data or in --keep: %s.",
                name,
                " and ".join(recognizer_names(nlp)),
                ", ".join(nlp.get_pipe(name).labels),  # type: ignore[attr-defined]
            )


def _add_vectors(nlp: Language, vectors: str) -> None:
    if nlp.vocab.vectors.size:
        raise ValueError(
            "The base has vectors, on which its components depend. Leave out --vectors, or --base."
        )
    load_vectors_into_model(nlp, vectors)
    nlp.config["paths"]["vectors"] = vectors
    nlp.config["initialize"]["vectors"] = "${paths.vectors}"
