"""The saved form of the component: named files, on disk or inside one bytestring.

cfg                   JSON: format version, labels, calibration, the vectors' fingerprint
names.safetensors     hashes of the names that training has shown
heads.safetensors     the factor heads
encoder.safetensors   our encoder, if the model has it
model                 thinc's msgpack: the tree of layers, and any other encoder's weights
"""

import contextlib
import json
from collections.abc import Callable, Iterator
from typing import Any

import srsly
from safetensors import SafetensorError
from thinc.api import Model, to_numpy
from thinc.util import convert_recursive, is_xp_array

from ..ml.shim import ModuleShim
from .seen_names import SeenNames

FORMAT_VERSION = 1


def _weight_files(model: Model) -> Iterator[tuple[int, str]]:
    """Each of our layers' position in the tree, and the file of its weights."""
    names: list[str] = []
    for position, node in enumerate(model.walk()):
        if node.shims and isinstance(node.shims[0], ModuleShim):
            name = node.name.removeprefix("nsr_")
            yield position, f"{name}{names.count(name) or ''}.safetensors"
            names.append(name)


def dump(cfg: dict[str, Any], names: SeenNames, model: Model) -> dict[str, bytes]:
    # Not srsly's JSON, which rounds floats.
    files = {"cfg": json.dumps({"format": FORMAT_VERSION, **cfg}, indent=2).encode()}
    files["names.safetensors"] = names.to_bytes()
    tree = convert_recursive(is_xp_array, to_numpy, model.to_dict())
    for position, name in _weight_files(model):
        files[name] = tree["shims"][position].pop()
    return {**files, "model": srsly.msgpack_dumps(tree)}


def load(
    read: Callable[[str], bytes], place: str, model: Model
) -> tuple[dict[str, Any], SeenNames]:
    """Fill the model from the files that `read` gives by name, and return the rest."""
    with reading(f"{place}/cfg"):
        cfg = json.loads(read("cfg"))
        version = int(cfg.pop("format"))
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{place} was saved in format {version}, but this spacy_nsr reads formats up to "
            f"{FORMAT_VERSION}. Upgrade spacy_nsr."
        )
    with reading(f"{place}/model"):
        tree = srsly.msgpack_loads(read("model"))
        model.from_dict(convert_recursive(is_xp_array, model.ops.asarray, tree))
    nodes = list(model.walk())
    for position, name in _weight_files(model):
        with reading(f"{place}/{name}"):
            nodes[position].shims[0].from_bytes(read(name))
    with reading(f"{place}/names.safetensors"):
        return cfg, SeenNames.from_bytes(read("names.safetensors"))


@contextlib.contextmanager
def reading(place: str) -> Iterator[None]:
    try:
        yield
    except (
        FileNotFoundError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        SafetensorError,
    ) as error:
        raise ValueError(
            f"Cannot load {place}: it is missing, truncated or damaged, or belongs to another "
            f"architecture than the config names ({error}). Copy or save the pipeline again."
        ) from error
