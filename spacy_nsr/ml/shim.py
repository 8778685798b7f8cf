"""Holding a PyTorch module inside a thinc model."""

import contextlib
import copy
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import safetensors.torch
import torch
from thinc.api import PyTorchShim, get_torch_default_device, torch2xp, xp2torch
from torch import nn

_SIZES_KEY = "__sizes__"


def full_precision() -> torch.autocast:
    """The kernels take float32, whatever autocasting the caller has asked for."""
    return torch.autocast("cpu", enabled=False)


class ModuleShim(PyTorchShim):
    """A module that is built once its sizes are known, and saved as safetensors.

    Unlike thinc's own shim, it honours the optimizer's averaged weights.
    """

    def __init__(self, make_module: Callable[..., nn.Module], lr_scale: float = 1.0) -> None:
        super().__init__(None)
        self.make_module = make_module
        self.lr_scale = lr_scale
        self.revision = 0  # counts the times that the weights changed

    @property
    def module(self) -> Any:
        """The module, or None before `build`."""
        return self._model

    def build(self, **sizes: Any) -> Any:
        self.cfg = sizes
        self.revision += 1
        self._model = self.make_module(**sizes).to(get_torch_default_device())
        return self._model

    def finish_update(self, optimizer: Any) -> None:
        # In place. thinc wraps each new array in a tensor that keeps the last one alive, and that
        # chain of small objects fragments the heap by megabytes a step.
        self.revision += 1
        for name, parameter in self._named_parameters():
            if parameter.grad is not None:
                weights, gradient = torch2xp(parameter.data), torch2xp(parameter.grad)
                updated, _ = optimizer((self.id, name), weights, gradient, lr_scale=self.lr_scale)
                # On a device that thinc has no arrays for, such as Apple's, it updates a copy.
                if (result := xp2torch(updated)).data_ptr() != parameter.data_ptr():
                    parameter.data.copy_(result)
                parameter.grad.zero_()

    def _named_parameters(self) -> Iterable[tuple[str, nn.Parameter]]:
        return self._model.named_parameters() if self._model is not None else ()

    @contextlib.contextmanager
    def use_params(self, params: dict) -> Iterator[None]:
        named = self._named_parameters()
        swaps = [(p, p.data, params[self.id, n]) for n, p in named if (self.id, n) in params]
        for parameter, _, array in swaps:
            parameter.data = xp2torch(array, device=parameter.device)
        self.revision += 1
        try:
            yield
        finally:
            self.revision += 1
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
        self.revision += 1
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
