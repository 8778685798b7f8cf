"""Resuming a run that version 0.1 began, whose defaults are no longer today's."""

from collections.abc import Mapping
from typing import Any

from spacy import util
from spacy.language import Language

from ..config import component_defaults, nested
from .assembly import reconfigure
from .checkpoints import Snapshot
from .plan import Plan


def began_there(last: Snapshot, name: str) -> bool:
    """A run keeps its identity through all its checkpoints. Since then, that has a `precision`."""
    block = _block(last.facts["identity"], name)
    return "max_grad_norm" in block and "precision" not in block


def restore_defaults(last: Snapshot, nlp: Language, name: str, plan: Plan) -> None:
    """Give every setting that the user did not choose the value with which the run began."""
    plan.fall_back_on(last.facts["settings"])
    then, now = _block(last.facts["identity"], name), nlp.config.interpolate()["components"][name]
    defaults = util.dict_to_dot(component_defaults()), plan.component_defaults(name)
    chosen = {
        key: value
        for key, value in util.dict_to_dot(now).items()
        if key in then and all(key not in block or block[key] != value for block in defaults)
    }
    settings = nested(then | chosen)
    reconfigure(nlp, name, {key: value for key, value in settings.items() if value != now.get(key)})


def as_it_knew(identity: Mapping[str, Any], last: Snapshot) -> dict[str, Any]:
    """Today's identity of a run, less the components' settings that came later."""
    then = last.facts["identity"]
    return {k: v for k, v in identity.items() if k in then or not k.startswith("components.")}


def _block(identity: Mapping[str, Any], name: str) -> dict[str, Any]:
    prefix = f"components.{name}."
    return {key.removeprefix(prefix): v for key, v in identity.items() if key.startswith(prefix)}
