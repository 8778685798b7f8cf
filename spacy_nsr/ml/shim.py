"""Holding a PyTorch module inside a thinc model."""

import contextlib
import copy
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import safetensors.torch
import torch
from thinc.api import PyTorchShim, get_torch_default_device, xp2torch
from torch import nn

_SIZES_KEY = "__sizes__"


class ModuleShim(PyTorchShim):
    """A module that is built once its sizes are known, and saved as safetensors.

    Unlike thinc's own shim, it honours the optimizer's averaged weights.
    """

    def __init__(self, make_module: Callable[..., nn.Module], lr_scale: float = 1.0) -> None:
        super().__init__(None)
        self.make_module = make_module
        self.lr_scale = lr_scale

    @property
    def module(self) -> Any:
        """The module, or None before `build`."""
        return self._model

    def build(self, **sizes: Any) -> Any:
        self.cfg = sizes
        self._model = self.make_module(**sizes).to(get_torch_default_device())
        return self._model

    def finish_update(self, optimizer: Any) -> None:
        if self._model is not None:
            scaled: Any = partial(optimizer, lr_scale=self.lr_scale)
            super().finish_update(scaled)

    @contextlib.contextmanager
    def use_params(self, params: dict) -> Iterator[None]:
        named = self._model.named_parameters() if self._model is not None else []
        swaps = [(p, p.data, params[self.id, n]) for n, p in named if (self.id, n) in params]
        for parameter, _, array in swaps:
            parameter.data = xp2torch(array, device=parameter.device)
        try:
            yield
        finally:
            for parameter, original, _ in swaps:
                parameter.data = original

    def renew_id(self) -> None:
        """Stop sharing optimizer state with what this shim held before."""
        self.id = ModuleShim(self.make_module).id

    def copy(self) -> "ModuleShim":
        twin = copy.deepcopy(self)
        twin.renew_id()
        return twin

    def to_device(self, device_type: str, device_id: int) -> None:
        if self._model is not None:
            super().to_device(device_type, device_id)

    def to_bytes(self) -> bytes:
        if self._model is None:
            return safetensors.torch.save({})
        tensors = {name: t.cpu().contiguous() for name, t in self._model.state_dict().items()}
        # As a tensor, since safetensors gives metadata back from files but not from bytes.
        sizes = json.dumps(self.cfg, sort_keys=True).encode()
        tensors[_SIZES_KEY] = torch.tensor(list(sizes), dtype=torch.uint8)
        return safetensors.torch.save(tensors)

    def from_bytes(self, data: bytes) -> "ModuleShim":
        tensors = safetensors.torch.load(data)
        self._model = None
        if tensors:
            sizes = json.loads(bytes(tensors.pop(_SIZES_KEY).tolist()))
            # Loading must not move the caller's random stream.
            with torch.random.fork_rng(devices=[]):
                self.build(**sizes).load_state_dict(tensors)
        return self
