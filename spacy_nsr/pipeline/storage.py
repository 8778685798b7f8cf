"""The saved form of a recogniser: named files, on disk or inside one bytestring.

cfg                   JSON: the format, the link rule, the plain parts of `Learnt`, and checksums
names.safetensors     hashes of the names that training has shown
tuning.json           name lists, least confidences and covers, if it was tuned to any
heads.safetensors     the factor heads, with their kind and sizes
encoder.safetensors   our encoder likewise, if the model has it
model                 thinc's msgpack: the tree of layers, and any other encoder's weights
"""

import contextlib
import hashlib
import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.numpy
import srsly
from safetensors import SafetensorError
from thinc.api import Model, to_numpy
from thinc.util import convert_recursive, is_xp_array

from ..ml.shim import shim_of
from .cover import Cover
from .hints import Hint, NameList, UpstreamSpans
from .learnt import Learnt, Tuning
from .skip_edges import Repeats, SkipEdgeRule

FORMAT_VERSION = 3
_USERS_RULE = "custom"  # what is saved of a link rule that only a config can name
_NAMES, _TUNING = "names.safetensors", "tuning.json"
_PLAIN_FIELDS = "calibration", "vectors", "loopy_confidence", "guessed_starts_bind"


def dump(
    model: Model, learnt: Learnt, rule: SkipEdgeRule | None, exclude: Collection[str]
) -> dict[str, bytes]:
    """The files, by name. `exclude` may hold "model" for the weights, and "cfg" for the rest."""
    files = {}
    if "model" not in exclude:
        tree = convert_recursive(is_xp_array, to_numpy, model.to_dict())
        for position, _, name in _our_layers(model):
            files[name] = tree["shims"][position].pop()
        files["model"] = srsly.msgpack_dumps(tree)
    if "cfg" not in exclude:
        files[_NAMES] = safetensors.numpy.save({"keys": learnt.seen_names})
        if learnt.tuning:
            files[_TUNING] = json.dumps(learnt.tuning, default=asdict).encode()
        cfg: dict[str, Any] = {"labels": learnt.labels, "trained": learnt.is_trained}
        cfg |= {name: getattr(learnt, name) for name in _PLAIN_FIELDS}
        cfg["skip_edges"] = asdict(rule) if isinstance(rule, Repeats) else rule and _USERS_RULE
        checksums = {name: _checksum(data) for name, data in files.items()}
        checksums["cfg"] = _cfg_checksum(cfg)
        # Not srsly's JSON, which rounds floats.
        cfg = {"format": FORMAT_VERSION, **cfg, "checksums": checksums}
        files["cfg"] = json.dumps(cfg, indent=2).encode()
    return files


def write(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if "cfg" in files:  # An earlier tuning's name lists are not to stay behind.
        (folder / _TUNING).unlink(missing_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)


class Saved:
    """The files that `read` gives by name. All are checked before any is used."""

    def __init__(
        self, read: Callable[[str], bytes], place: str, model: Model, exclude: Collection[str]
    ) -> None:
        self._place, self._files = place, {}
        self._cfg, checksums = ({}, {}) if "cfg" in exclude else self._read_cfg(read)
        names = [] if "cfg" in exclude else [_NAMES, *{_TUNING} & checksums.keys()]
        if "model" not in exclude:
            names += ["model", *(name for _, _, name in _our_layers(model))]
        for name in names:
            with reading(f"{place}/{name}"):
                self._files[name] = read(name)
                if name in checksums and checksums[name] != _checksum(self._files[name]):
                    raise ValueError(f"it is not the file that was saved with {place}/cfg")

    @property
    def link_rule(self) -> Repeats | None:
        if (rule := self._cfg["skip_edges"]) == _USERS_RULE:
            raise ValueError(
                f"{self._place} was trained with a link rule of your own. Name it in the "
                "component's config, as skip_edges."
            )
        return rule and Repeats(**rule)

    @property
    def learnt(self) -> Learnt:
        with reading(f"{self._place}/{_NAMES}"):
            seen_names = safetensors.numpy.load(self._files[_NAMES])["keys"]
        return Learnt(
            tuple(self._cfg["labels"]),
            self._cfg["trained"],
            seen_names=seen_names,
            tuning=_tuning(self._files[_TUNING]) if _TUNING in self._files else Tuning(),
            **{name: self._cfg[name] for name in _PLAIN_FIELDS},
        )

    def load_weights(self, model: Model) -> None:
        """Our layers become those that were saved, whatever they were built as."""
        with reading(f"{self._place}/model"):
            tree = srsly.msgpack_loads(self._files["model"])
            for position, layer, _ in _our_layers(model):
                layer.attrs.clear()
                for name, size in tree["nodes"][position]["dims"].items():
                    layer.set_dim(name, size, force=True)
            model.from_dict(convert_recursive(is_xp_array, model.ops.asarray, tree))
        for _, layer, name in _our_layers(model):
            with reading(f"{self._place}/{name}"):
                layer.shims[0].from_bytes(self._files[name])

    def _read_cfg(self, read: Callable[[str], bytes]) -> tuple[dict[str, Any], dict[str, str]]:
        with reading(f"{self._place}/cfg"):
            cfg = json.loads(read("cfg"))
            version = int(cfg.pop("format"))
        if version > FORMAT_VERSION:
            raise ValueError(
                f"{self._place} was saved in format {version}, but this spacy_nsr reads formats "
                f"up to {FORMAT_VERSION}. Upgrade spacy_nsr."
            )
        with reading(f"{self._place}/cfg"):
            checksums = cfg.pop("checksums", {}) if version == 1 else cfg.pop("checksums")
            if checksums and checksums["cfg"] != _cfg_checksum(cfg):
                raise ValueError("its values do not match their checksum")
            return _upgraded(cfg, version) if version < 3 else cfg, checksums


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
        SafetensorError,
    ) as error:
        raise ValueError(
            f"Cannot load {place}: it is missing, truncated or damaged, or belongs to another "
            f"architecture than the config names ({error}). Copy or save the pipeline again."
        ) from error


def _upgraded(cfg: dict[str, Any], version: int) -> dict[str, Any]:
    """Formats 1 and 2 left the link rule to the config, so this gives the default of their day."""
    is_first = version == 1 or cfg["first_format"] == 1
    rule = asdict(Repeats("capitalised" if is_first else "all", ignore_case=True, n=4))
    return {
        "loopy_confidence": version == 1,
        **cfg,
        "guessed_starts_bind": True,
        "skip_edges": rule,
    }


def _our_layers(model: Model) -> Iterator[tuple[int, Model, str]]:
    """Each with its position in the tree, and the file of its weights."""
    names: list[str] = []
    for position, layer in enumerate(model.walk()):
        if shim_of(layer):
            name = layer.name.removeprefix("nsr_")
            yield position, layer, f"{name}{names.count(name) or ''}.safetensors"
            names.append(name)


def _tuning(data: bytes) -> Tuning:
    saved = json.loads(data)
    for hint in saved["hints"]:
        kind = NameList if "phrases" in hint["find"] else UpstreamSpans
        hint["find"] = kind(**hint["find"])
    hints = [Hint(**hint) for hint in saved["hints"]]
    return Tuning(hints, saved["least_confidences"], [Cover(**cover) for cover in saved["covers"]])


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _cfg_checksum(cfg: dict[str, Any]) -> str:
    """Of its values, so that a change of line endings does not count."""
    return _checksum(json.dumps(cfg, sort_keys=True).encode())
