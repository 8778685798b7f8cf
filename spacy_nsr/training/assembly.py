"""Building the pipeline that `spacy-nsr train` trains: from a config, or on top of a base."""

import logging
from collections.abc import Mapping
from typing import Any

from spacy import util
from spacy.language import Language
from spacy.training.initialize import load_vectors_into_model
from thinc.api import Adam, Config

from .roles import FACTORY, lacks_weights, recognizer_names

logger = logging.getLogger(__name__)

_STOCK_FACTORIES = ("ner", "beam_ner")


def build_pipeline(config: Config) -> Language:
    """The config's pipeline, with its vectors, tokenizer and rules loaded but no new weights."""
    sourced = util.get_sourced_components(config)
    try:
        nlp = util.load_model_from_config(config, auto_fill=True)
    except ImportError as error:  # an unknown language, or one whose tokenizer is not installed
        raise ValueError(str(error)) from error
    leave = [name for name, pipe in nlp.pipeline if name in sourced or lacks_weights(pipe)]
    with nlp.select_pipes(disable=leave):
        nlp.initialize(sgd=Adam())  # Unused; spaCy's own would fail on a config's variables.
    return nlp


def add_recognizer(nlp: Language, config: Config) -> None:
    """Add the config's components that the base lacks, in the place of its `ner` or last."""
    components: Mapping[str, Any] = config.interpolate()["components"]
    if not any(block.get("factory") == FACTORY for block in components.values()):
        raise ValueError(f'The config has no component with factory = "{FACTORY}".')
    previous = next(reversed(_stock_recognizers(nlp)), None)
    for name in config["nlp"]["pipeline"]:
        if name in nlp.component_names:
            logger.info("Using the base's own '%s', not the config's.", name)
            continue
        block = dict(components[name])
        if "source" in block:
            source = util.load_model(block["source"])
            nlp.add_pipe(block.get("component", name), name, source=source, after=previous)
        else:
            nlp.add_pipe(block.pop("factory"), name, config=block, after=previous)
        previous = name
    # Packaged under the base's name, it would replace the base when installed.
    nlp.meta["name"] += "_nsr"


def disown(nlp: Language) -> None:
    """Make a base's meta describe the pipeline trained from it, with the base as its source."""
    meta = nlp.meta
    name = f"{meta['lang']}_{meta['name']} {meta['version']}"
    source = {"name": name, "url": meta["url"], "license": meta["license"]}
    meta.update(dict.fromkeys(["author", "email", "url", "license"], ""))
    meta.update(version="0.0.0", description=f"nsr_ner, trained inside {name}.", sources=[source])


def disable_stock_ner(nlp: Language) -> None:
    for name in _stock_recognizers(nlp):
        if name not in nlp.disabled:
            nlp.disable_pipe(name)
            logger.info(
                "Disabled the base's '%s', whose guesses would bind %s. Its labels go with it, "
                "but for those in your data: %s.",
                name,
                " and ".join(recognizer_names(nlp)),
                ", ".join(nlp.get_pipe(name).labels),  # type: ignore[attr-defined]
            )


def add_vectors(nlp: Language, vectors: str) -> None:
    if nlp.vocab.vectors.size:
        raise ValueError(
            "The base has vectors, on which its components depend. Leave out --vectors, or --base."
        )
    load_vectors_into_model(nlp, vectors)
    nlp.config["paths"]["vectors"] = vectors
    nlp.config["initialize"]["vectors"] = "${paths.vectors}"


def _stock_recognizers(nlp: Language) -> list[str]:
    return [n for n in nlp.component_names if nlp.get_pipe_meta(n).factory in _STOCK_FACTORIES]
