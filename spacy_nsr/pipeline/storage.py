"""The saved form of the component: named files, on disk or inside one bytestring.

cfg                   JSON: format version, labels, calibration, the vectors' fingerprint, checksums
names.safetensors     hashes of the names that training has shown
tuning.json           name lists, least confidences and covers, if it was tuned to any
heads.safetensors     the factor heads
encoder.safetensors   our encoder, if the model has it
model                 thinc's msgpack: the tree of layers, and any other encoder's weights
"""

import contextlib
import hashlib
import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import srsly
from safetensors import SafetensorError
from thinc.api import Model, to_numpy
from thinc.util import convert_recursive, is_xp_array

from ..ml.model import heads_shim
from ..ml.shim import ModuleShim
from .migration import adopt_first_defaults
from .seen_names import SeenNames
from .tuning import Tuning

if TYPE_CHECKING:
    from .component import SkipChainRecognizer

FORMAT_VERSION = 2
_NAMES, _TUNING = "names.safetensors", "tuning.json"


def new_cfg() -> dict[str, Any]:
    return {
        "labels": [],
        "trained": False,
        "calibration": None,
        "loopy_confidence": False,  # true while the calibration is one of format 1
        "vectors": None,
        "first_format": FORMAT_VERSION,  # in which these weights, or their forebears, were saved
    }


def to_bytes(pipe: "SkipChainRecognizer", exclude: list[str]) -> bytes:
    files = _dump(pipe, exclude)
    if "vocab" not in exclude:
        files["vocab"] = pipe.vocab.to_bytes(exclude=exclude)
    return srsly.msgpack_dumps(files)


def from_bytes(pipe: "SkipChainRecognizer", data: bytes, exclude: list[str]) -> None:
    place = f"the bytes of '{pipe.name}'"
    with _reading(place):
        files = dict(srsly.msgpack_loads(data))
    if "vocab" in files and "vocab" not in exclude:
        pipe.vocab.from_bytes(files["vocab"], exclude=exclude)
    _load(pipe, files.__getitem__, place, exclude)


def to_disk(pipe: "SkipChainRecognizer", folder: Path, exclude: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in _dump(pipe, exclude).items():
        (folder / name).write_bytes(data)
    if "cfg" not in exclude and not pipe.tuning:
        (folder / _TUNING).unlink(missing_ok=True)
    if "vocab" not in exclude:
        pipe.vocab.to_disk(folder / "vocab", exclude=exclude)


def from_disk(pipe: "SkipChainRecognizer", folder: Path, exclude: list[str]) -> None:
    if "vocab" not in exclude and (folder / "vocab").exists():
        pipe.vocab.from_disk(folder / "vocab", exclude=exclude)
    _load(pipe, lambda name: (folder / name).read_bytes(), str(folder), exclude)


def _weight_files(model: Model) -> Iterator[tuple[int, str]]:
    """Each of our layers' position in the tree, and the file of its weights."""
    names: list[str] = []
    for position, node in enumerate(model.walk()):
        if node.shims and isinstance(node.shims[0], ModuleShim):
            name = node.name.removeprefix("nsr_")
            yield position, f"{name}{names.count(name) or ''}.safetensors"
            names.append(name)


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _cfg_checksum(cfg: dict[str, Any]) -> str:
    """Of its values, so that a change of line endings does not count."""
    return _checksum(json.dumps(cfg, sort_keys=True).encode())


def _dump(pipe: "SkipChainRecognizer", exclude: Collection[str]) -> dict[str, bytes]:
    files = {}
    if "model" not in exclude:
        tree = convert_recursive(is_xp_array, to_numpy, pipe.model.to_dict())
        for position, name in _weight_files(pipe.model):
            files[name] = tree["shims"][position].pop()
        files["model"] = srsly.msgpack_dumps(tree)
    if "cfg" not in exclude:
        files[_NAMES] = pipe.seen_names.to_bytes()
        if pipe.tuning:
            files[_TUNING] = pipe.tuning.to_bytes()
        checksums = {name: _checksum(data) for name, data in files.items()}
        checksums["cfg"] = _cfg_checksum(pipe.cfg)
        # Not srsly's JSON, which rounds floats.
        cfg = {"format": FORMAT_VERSION, **pipe.cfg, "checksums": checksums}
        files["cfg"] = json.dumps(cfg, indent=2).encode()
    return files


def _read_cfg(read: Callable[[str], bytes], place: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The cfg as today's format has it, and the other files' checksums."""
    with _reading(f"{place}/cfg"):
        cfg = json.loads(read("cfg"))
        version = int(cfg.pop("format"))
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{place} was saved in format {version}, but this spacy_nsr reads formats up to "
            f"{FORMAT_VERSION}. Upgrade spacy_nsr."
        )
    with _reading(f"{place}/cfg"):
        if version == 1 and "checksums" not in cfg:
            return {**new_cfg(), **cfg, "first_format": 1, "loopy_confidence": True}, {}
        checksums = cfg.pop("checksums")
        if checksums["cfg"] != _cfg_checksum(cfg):
            raise ValueError("its values do not match their checksum")
    return cfg, checksums


def _load(
    pipe: "SkipChainRecognizer", read: Callable[[str], bytes], place: str, exclude: Collection[str]
) -> None:
    """Fill the component from the files that `read` gives by name, once all are found whole."""
    model, has_cfg, has_model = pipe.model, "cfg" not in exclude, "model" not in exclude
    cfg, checksums = _read_cfg(read, place) if has_cfg else (pipe.cfg, {})
    weight_files = list(_weight_files(model)) if has_model else []
    files = {}
    names = [_NAMES] * has_cfg + [_TUNING] * (_TUNING in checksums) + ["model"] * has_model
    for name in names + [name for _, name in weight_files]:
        with _reading(f"{place}/{name}"):
            files[name] = read(name)
            if name in checksums and checksums[name] != _checksum(files[name]):
                raise ValueError(f"it is not the file that was saved with {place}/cfg")

    if has_cfg:
        with _reading(f"{place}/{_NAMES}"):
            pipe.seen_names = SeenNames.from_bytes(files[_NAMES])
        pipe.tuning = Tuning.from_bytes(files[_TUNING]) if _TUNING in files else Tuning()
    if has_model:
        if cfg["first_format"] == 1:
            adopt_first_defaults(pipe)
        with _reading(f"{place}/model"):
            tree = srsly.msgpack_loads(files["model"])
            model.from_dict(convert_recursive(is_xp_array, model.ops.asarray, tree))
        nodes = list(model.walk())
        for position, name in weight_files:
            with _reading(f"{place}/{name}"):
                nodes[position].shims[0].from_bytes(files[name])
    pipe.cfg = cfg
    if heads_shim(model).module is None:
        pipe.set_output(len(pipe.scheme))


@contextlib.contextmanager
def _reading(place: str) -> Iterator[None]:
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
