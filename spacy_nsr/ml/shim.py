"""A layer's weights inside a thinc model: named arrays, and a PyTorch module when one is needed."""

import contextlib
import copy
import json
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

import numpy as np
import safetensors.numpy
from thinc.api import Model, PyTorchShim, Shim, get_torch_default_device, torch2xp, xp2torch
from thinc.compat import has_torch, torch

from ..threads import make_forks_safe

# The classes that saved weights may name, and their files in modules/.
_MODULES = {
    "Encoder": "encoder",
    "PaperEncoder": "paper_encoder",
    "FlairModels": "flair_models",
    "DenseHeads": "dense_heads",
    "TypedHeads": "typed_heads",
}
# As tensors, since safetensors gives metadata back from files but not from bytes.
_KIND, _SIZES = "__kind__", "__sizes__"


def require_torch() -> None:
    if not has_torch:
        raise ValueError(
            "This needs PyTorch, which is not installed. Without it spacy_nsr can only tag, with "
            "its default architecture on a CPU. Install it with: pip install torch"
        )


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    """The kernels take float32, whatever autocasting the caller has asked for."""
    require_torch()
    device = get_torch_default_device().type
    with torch.autocast("cpu", enabled=False), torch.autocast(device, enabled=False):
        yield


class ModuleShim(PyTorchShim):
    """Weights that say which module they are for (`kind`), and its sizes (`cfg`).

    Loading gives arrays. The module is made from them at its first use, and holds them from then
    on. Unlike thinc's own shim, this one honours the optimizer's averaged weights.
    """

    def __init__(self, kind: str, lr_scale: float = 1.0) -> None:
        if has_torch:
            super().__init__(None)
            make_forks_safe()
        else:
            Shim.__init__(self, None)
        self.kind = kind
        self.lr_scale = lr_scale
        self._arrays: dict[str, np.ndarray] = {}
        self._device = get_torch_default_device() if has_torch else None
        self._revision = 0  # It rises after a change, so that what is made meanwhile is outdated.
        self._parameters: list[Any] = []

    @property
    def has_weights(self) -> bool:
        return bool(self._arrays) or self._model is not None

    @property
    def weights(self) -> dict[str, np.ndarray]:
        if (arrays := self._arrays) or self._model is None:
            return arrays
        return {name: tensor.numpy(force=True) for name, tensor in self._model.state_dict().items()}

    @property
    def version(self) -> list[int]:
        """Changes with the weights. PyTorch counts others' writes, but not those to `.data`."""
        return [self._revision, *(parameter._version for parameter in self._parameters)]

    @property
    def module(self) -> Any:
        """The PyTorch module, or None if there are no weights yet."""
        if arrays := self._arrays:
            require_torch()
            with torch.random.fork_rng(devices=[]):  # This must not move the caller's stream.
                self._make_module(arrays)
        return self._model

    def build(self, **sizes: Any) -> Any:
        """A module of these sizes, with new weights."""
        require_torch()
        self.cfg = sizes
        self._make_module({})
        self._revision += 1
        return self._model

    def _make_module(self, arrays: dict[str, np.ndarray]) -> None:
        make = getattr(import_module(f".modules.{_MODULES[self.kind]}", __package__), self.kind)
        with torch.inference_mode(False):
            module = make(**self.cfg).to(self._device, torch.float32)
            if arrays:
                module.load_state_dict({name: torch.tensor(a) for name, a in arrays.items()})
        self._model, self._parameters = module, list(module.parameters())
        self._arrays = {}

    def finish_update(self, optimizer: Any) -> None:
        # In place. thinc wraps each new array in a tensor that keeps the last one alive, and that
        # chain of small objects fragments the heap by megabytes a step.
        for name, parameter in self._named_parameters():
            if parameter.grad is not None:
                weights, gradient = torch2xp(parameter.data), torch2xp(parameter.grad)
                updated, _ = optimizer((self.id, name), weights, gradient, lr_scale=self.lr_scale)
                # On a device that thinc has no arrays for, such as Apple's, it updates a copy.
                if (result := xp2torch(updated)).data_ptr() != parameter.data_ptr():
                    parameter.data.copy_(result)
                parameter.grad.zero_()
        self._revision += 1

    def _named_parameters(self) -> Iterable[tuple[str, Any]]:
        return self._model.named_parameters() if self._model is not None else ()

    @contextlib.contextmanager
    def use_params(self, params: dict) -> Iterator[None]:
        is_wanted = self.has_weights and any(key[0] == self.id for key in params)
        named = self.module.named_parameters() if is_wanted else ()
        swaps = [(p, p.data, params[self.id, n]) for n, p in named if (self.id, n) in params]
        for parameter, _, array in swaps:
            parameter.data = xp2torch(array, device=parameter.device)
        for layer in self.module.modules() if swaps else ():
            if isinstance(layer, torch.nn.LSTM):
                layer.flatten_parameters()  # cuDNN wants them in one block.
        self._revision += 1
        try:
            yield
        finally:
            for parameter, original, _ in swaps:
                parameter.data = original
            self._revision += 1

    def renew_id(self) -> None:
        """Stop sharing optimizer state with what this shim held before."""
        self.id = Shim(None).id

    def copy(self) -> "ModuleShim":
        twin = copy.deepcopy(self)
        twin.renew_id()
        return twin

    def to_device(self, device_type: str, device_id: int) -> None:
        self._device = torch.device("cpu" if device_type == "cpu" else f"cuda:{device_id}")
        if self._model is not None:
            self._model.to(self._device)
        self._revision += 1

    def to_bytes(self) -> bytes:
        arrays = {name: np.asarray(array, order="C") for name, array in self.weights.items()}
        for key, value in {_KIND: self.kind, _SIZES: self.cfg}.items() if arrays else ():
            arrays[key] = np.frombuffer(json.dumps(value, sort_keys=True).encode(), np.uint8)
        return safetensors.numpy.save(arrays)

    def from_bytes(self, data: bytes) -> "ModuleShim":
        arrays = safetensors.numpy.load(data)
        if arrays:
            self.cfg = json.loads(arrays.pop(_SIZES).tobytes())
            kind = arrays.pop(_KIND, None)
            self.kind = _unnamed_kind(self.cfg, arrays) if kind is None else json.loads(bytes(kind))
        self._arrays, self._model, self._parameters = arrays, None, []
        self._revision += 1
        return self


def _unnamed_kind(sizes: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
    """Formats 1 and 2 did not name the module."""
    if "n_tags" in sizes:
        return "TypedHeads" if "unary.places" in arrays else "DenseHeads"
    if "descriptions" in sizes:
        return "FlairModels"
    return "PaperEncoder" if "char_width" in sizes else "Encoder"


def shim_of(layer: Model) -> ModuleShim | None:
    """None unless the layer is one of ours, with weights of its own."""
    return layer.shims[0] if layer.shims and isinstance(layer.shims[0], ModuleShim) else None
