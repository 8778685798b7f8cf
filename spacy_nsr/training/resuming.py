"""What a run must share with the one that it resumes, and what it takes over from that one."""

import hashlib
from collections.abc import Mapping
from typing import Any

from spacy import util
from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH, SENT_START, SPACY
from spacy.language import Language
from spacy.training import Example

from ..config import component_defaults, nested
from ..corpus.docs import REJECTED_KEY
from .checkpoints import HAS_START, Checkpoint
from .plan import Plan
from .roles import Roles, replace_recognizer
from .start import take_architecture

_DATA = "the training data", "the development data"


def data_identity(
    train: list[Example], dev: list[Example] | None, has_start: bool
) -> dict[str, Any]:
    """Nothing of the start itself: a ready-made model may change, and a checkpoint has weights."""
    identity: dict[str, Any] = dict(zip(_DATA, map(_fingerprint, (train, dev or [])), strict=True))
    return identity | {HAS_START: has_start}


def _fingerprint(examples: list[Example]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        array = example.reference.to_array([ORTH, SPACY, SENT_START, ENT_IOB, ENT_TYPE])
        digest.update(f"{len(array)}:".encode() + array.tobytes())
        for span in example.reference.spans.get(REJECTED_KEY, ()):
            digest.update(f"{span.start}:{span.end}:{span.label}".encode())
    return digest.hexdigest()


def pipeline_identity(nlp: Language, roles: Roles) -> dict[str, Any]:
    return {
        "the language": nlp.lang,
        "the table of vectors": list(nlp.vocab.vectors.shape),
        "the list of components": [nlp.component_names, nlp.disabled, roles.trained],
        **util.dict_to_dot({"components": nlp.config.interpolate()["components"]}),
    }


def restore_component(
    checkpoint: Checkpoint, nlp: Language, name: str, plan: Plan, has_start: bool
) -> None:
    """Bring back the settings that the user did not choose: a start's, and earlier defaults."""
    prefix, identity = f"components.{name}.", checkpoint.identity
    then = {key.removeprefix(prefix): v for key, v in identity.items() if key.startswith(prefix)}
    if then and has_start and identity[HAS_START]:
        take_architecture(nlp, name, nested(then))
    if checkpoint.has_old_defaults:
        now = nlp.config.interpolate()["components"][name]
        defaults = util.dict_to_dot(component_defaults()), plan.component_defaults(name)
        chosen = {
            key: value
            for key, value in util.dict_to_dot(now).items()
            if key in then and all(key not in block or block[key] != value for block in defaults)
        }
        if now != (settings := now | nested(then | chosen)):
            replace_recognizer(nlp, name, settings)


def check_same_run(
    checkpoint: Checkpoint, identity: Mapping[str, Any], had_other_data: bool
) -> None:
    then = checkpoint.identity
    differing = [key for key, _, _ in changes(then, identity)]
    if checkpoint.has_old_defaults:
        # It lacks later settings. It also added kept labels to its data, and gave a teacher's
        # labels the place of gold ones.
        differing = [k for k in differing if k in then and not (had_other_data and k in _DATA)]
    if differing:
        raise ValueError(
            f"Cannot resume the run in {checkpoint.folder}: {differing[0]} is not the same. "
            f"Give it what it had then, or choose another folder."
        )


def changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[tuple[str, Any, Any]]:
    return [(k, old.get(k), new.get(k)) for k in {**old, **new} if old.get(k) != new.get(k)]
