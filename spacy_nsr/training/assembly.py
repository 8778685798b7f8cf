"""Building the pipeline that `spacy-nsr train` trains: from a config, or on top of a base."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spacy import util
from spacy.language import Language
from spacy.training.initialize import load_vectors_into_model
from thinc.api import Adam, Config

from ..config import load_config, names_a_tokenizer, with_whole_blocks
from ..loading import load_pipeline
from ..pretrained import load, locate
from ..text.tokenizer import TOKENIZER
from .roles import FACTORY, lacks_weights, recognizer_names, stock_recognizers

logger = logging.getLogger(__name__)

_CALLBACKS = ("before_creation", "after_creation", "after_pipeline_creation")


def from_config(
    name: str | None, overrides: Mapping[str, Any], like: Path | None = None
) -> Language:
    """The config's pipeline, with its vectors, tokenizer and rules loaded but no new weights.

    It takes the language and tokenizer of the pipeline saved in `like`, unless it has its own.
    Failing both, the default config, whose `name` is None, gets our tokenizer.
    """
    config = load_config(name or "nsr", overrides)
    if like:
        theirs = util.load_config(like / "config.cfg", interpolate=True)["nlp"]
        config["nlp"]["lang"] = overrides.get("nlp.lang", theirs["lang"])
        has_own = names_a_tokenizer(config, overrides) or any(map(config["nlp"].get, _CALLBACKS))
        if has_own or config["nlp"]["lang"] != theirs["lang"]:
            like = None
        else:
            config["nlp"]["tokenizer"] = theirs["tokenizer"]
    if not (name or like or names_a_tokenizer(config, overrides)):
        config["nlp"]["tokenizer"] = {"@tokenizers": TOKENIZER}
    sourced = util.get_sourced_components(config)
    for block in sourced.values():
        block["source"] = str(locate(block["source"]))
    try:
        nlp: Any = util.load_model_from_config(config, auto_fill=True)
    except ImportError as error:  # an unknown language, or one whose tokenizer is not installed
        raise ValueError(str(error)) from error
    if like:  # First, so that the config's callbacks can change it.
        nlp.tokenizer.from_disk(like / "tokenizer", exclude=["vocab"])
    leave = [name for name, pipe in nlp.pipeline if name in sourced or lacks_weights(pipe)]
    with nlp.select_pipes(disable=leave):
        nlp.initialize(sgd=Adam())  # Unused; spaCy's own would fail on a config's variables.
    return nlp


def inside_base(base: str, config: str, overrides: Mapping[str, Any]) -> Language:
    """The base, ready to be trained: with a recognizer of ours, and with spaCy's disabled."""
    nlp, overrides = load_pipeline(base), dict(overrides)
    if (lang := overrides.pop("nlp.lang", nlp.lang)) != nlp.lang:
        raise ValueError(f"--lang is '{lang}', but the base's is '{nlp.lang}'. Leave it out.")
    parts = ("nlp.", *(f"components.{name}." for name in nlp.component_names))
    if for_base := {key: overrides.pop(key) for key in list(overrides) if key.startswith(parts)}:
        nlp = load_pipeline(base, config=with_whole_blocks(nlp.config, for_base))
    _disown(nlp)
    if vectors := overrides.get("paths.vectors"):
        _add_vectors(nlp, vectors)
    if not recognizer_names(nlp):
        _add_recognizer(nlp, load_config(config, overrides))
    _disable_stock_ner(nlp)
    return nlp


def component_to_train(nlp: Language) -> str | None:
    """spaCy's recognizer, in a config that has none of ours. None leaves the choice to `fit`."""
    return None if recognizer_names(nlp) else next(iter(stock_recognizers(nlp)), None)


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
                "Disabled the base's '%s'. Its labels go with it, but for those in your data or "
                "in --keep: %s.",
                name,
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
