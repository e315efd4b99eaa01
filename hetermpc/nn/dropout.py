"""Dropout that is cheap on a CPU, where torch spends a whole random draw on each element."""

import torch
from torch import Tensor
from torch.nn import functional

_LEVELS = 2**16


def dropout(x: Tensor, rate: float) -> Tensor:
    """Drop elements at `rate`, which is 0 outside training."""
    if not rate:
        return x
    if x.device.type != "cpu":
        return functional.dropout(x, rate)
    # One 64-bit draw decides four elements.
    draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    dropped = round(rate * _LEVELS)
    mask = draws.view(torch.int16)[: x.numel()].view(x.shape).ge_(dropped - _LEVELS // 2)
    return x * mask.to(x.dtype).mul_(_LEVELS / (_LEVELS - dropped))
