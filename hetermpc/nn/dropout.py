"""Dropout that is cheap on a CPU, where torch spends a whole random draw on each element."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_LEVELS = 2**16


class Dropout(nn.Dropout):
    @property
    def rate(self) -> float:
        return self.p if self.training else 0.0

    def forward(self, x: Tensor) -> Tensor:
        return dropout(x, self.rate)


def dropout(x: Tensor, rate: float) -> Tensor:
    if not rate:
        return x
    if x.device.type != "cpu":
        return functional.dropout(x, rate)
    # One 64-bit draw decides four elements. torch seeds the faster generator, so recomputing gives the same mask.
    draws = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-x.numel() // 4))
    dropped = round(rate * _LEVELS)
    mask = torch.from_numpy(draws.view(np.int16))[: x.numel()].view(x.shape).ge_(dropped - _LEVELS // 2)
    return x * mask.to(x.dtype).mul_(_LEVELS / (_LEVELS - dropped))
