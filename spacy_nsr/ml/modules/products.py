"""The largest products of training, which oneDNN does twice as fast as MKL on AMD's processors."""

import torch
from torch import Tensor
from torch.nn import functional

_ROWS = 64  # oneDNN compiles and keeps a kernel for each shape, so there are to be few.


def linear(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    is_supported = inputs.is_cpu and inputs.dtype == torch.float32 and len(inputs) >= _ROWS
    if not (is_supported and torch.backends.mkldnn.is_available()):
        return functional.linear(inputs, weight, bias)
    padded = functional.pad(inputs, (0, 0, 0, -len(inputs) % _ROWS))
    return functional.linear(padded.to_mkldnn(), weight, bias).to_dense()[: len(inputs)]
