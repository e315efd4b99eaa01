"""Linear maps that are quicker where no gradient is needed.

On a CPU torch multiplies float32 matrices with MKL, which is up to twice as slow for few rows and many outputs:
the shape of every decoding step, and of the output head.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.weak import WeakTensorKeyDictionary

_HAS_ONEDNN = torch.backends.mkl.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
_FEWEST_WEIGHTS = 2**20  # below this, setting oneDNN up costs more than it saves
_copies = WeakTensorKeyDictionary()


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    suits = _HAS_ONEDNN and x.is_cpu and x.dtype == weight.dtype == torch.float32 and weight.numel() >= _FEWEST_WEIGHTS
    if suits and not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu"):
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return functional.linear(x, weight, bias)


def product_type(weight: Tensor) -> torch.dtype:
    """The type in which a matrix product would read the weight."""
    device = weight.device.type
    is_cast = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return torch.get_autocast_dtype(device) if is_cast else weight.dtype


def converted(weight: Tensor) -> Tensor:
    """For inference, the copy that autocast would make anew in each call, which is a third of one response's time."""
    if torch.is_grad_enabled() or (wanted := product_type(weight)) == weight.dtype:
        return weight
    state = (weight.is_inference() or weight._version, weight.data_ptr(), wanted)
    if _copies.get(weight, (None,))[0] != state:
        _copies[weight] = (state, weight.to(wanted))
    return _copies[weight][1]


def forget_conversions() -> None:
    _copies.clear()


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight if self.training else converted(self.weight), self.bias)
