"""Finding the configs that ship with the package."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from spacy import util
from thinc.api import Config

_PACKAGE = Path(__file__).parent
# A wheel holds the configs inside the package; a checkout has them beside it.
_SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
USUAL_TOKENIZER = "spacy.Tokenizer.v1"
_TOTAL_STEPS = "training.optimizer.learn_rate.total_steps"


def shipped_config(name: str) -> Path:
    return _SHIPPED / f"{name.removesuffix('.cfg')}.cfg"


def config_path(name_or_path: str | Path) -> Path:
    """The user's file of this name, or else the shipped config: "nsr" or "nsr.cfg"."""
    path = Path(name_or_path)
    if path.is_file():
        return path
    if len(path.parts) == 1 and shipped_config(path.name).is_file():
        return shipped_config(path.name)
    names = ", ".join(sorted(shipped.stem for shipped in _SHIPPED.glob("*.cfg")))
    raise ValueError(f"There is no config '{name_or_path}'. Give a .cfg file, or one of: {names}.")


def is_shipped(name_or_path: str | Path) -> bool:
    return config_path(name_or_path).resolve().parent == _SHIPPED.resolve()


def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Blocks from dotted names. spaCy's `dot_to_dict` would lower the case of "L2"."""
    blocks: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        block = blocks
        for section in sections:
            if not isinstance(block.get(section), dict):
                block[section] = {}
            block = block[section]
        block[name] = value
    return blocks


def load_config(name_or_path: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Load a config, uninterpolated, with overrides such as {"training.max_steps": 100}.

    A learning rate that was to reach zero at `max_steps` follows an override of it. The config
    cannot say so itself, since spaCy makes optimizers without interpolating.
    spaCy's usual tokenizer likewise follows the language, as some have one of their own.
    """
    path, overrides = config_path(name_or_path), dict(overrides or {})
    original = util.load_config(path)
    if steps := overrides.get("training.max_steps"):
        written = util.dict_to_dot(original)
        if written.get(_TOTAL_STEPS) == written.get("training.max_steps", 0):
            overrides.setdefault(_TOTAL_STEPS, steps)
    config = util.load_config(path, overrides=with_whole_blocks(original, overrides))
    if "nlp.lang" in overrides and not names_a_tokenizer(config, overrides):
        config["nlp"].pop("tokenizer", None)
    return config


def names_a_tokenizer(config: Config, overrides: Mapping[str, Any]) -> bool:
    """spaCy writes its usual tokenizer into every config, so that one is no choice."""
    named = config["nlp"].get("tokenizer", {}).get("@tokenizers", USUAL_TOKENIZER)
    return named != USUAL_TOKENIZER or any(key.startswith("nlp.tokenizer") for key in overrides)


def with_whole_blocks(config: Config, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides, where one that names another function replaces that function's whole block.

    The block keeps those of its settings that the new function takes too.
    """
    blocks, others = {}, dict(overrides)
    for key in sorted(overrides):
        section, _, name = key.rpartition(".")
        if not name.startswith("@") or "." not in section or section in overrides:
            continue
        try:
            block = util.dot_to_object(config, section)
            function = util.registry.get(name[1:], overrides[key])
        except (KeyError, ValueError):
            continue  # spaCy has the better message for an unknown section or function.
        taken = inspect.signature(function).parameters
        if not isinstance(block, dict):  # null or "auto", inside which spaCy overrides nothing
            inside = [each for each in others if each.startswith(f"{section}.")]
            blocks[section] = util.dot_to_dict(
                {each.removeprefix(f"{section}."): others.pop(each) for each in inside}
            )
        elif all(p.kind is not p.VAR_KEYWORD for p in taken.values()):
            kept = {setting: deepcopy(block[setting]) for setting in block if setting in taken}
            blocks[section] = {name: overrides[key], **kept}
    return {**dict(sorted(blocks.items())), **others}


def component_defaults() -> dict[str, Any]:
    """The settings of `nlp.add_pipe("nsr_ner")`: those of the default config."""
    block = Config().from_disk(shipped_config("nsr"), interpolate=False)["components"]["nsr_ner"]
    return {key: value for key, value in block.items() if key != "factory"}
