"""Multi-head attention from packed tokens to padded keys."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hetermpc.nn.dropout import Dropout
from hetermpc.nn.linear import Linear
from hetermpc.nn.packing import Grid

_FEW_QUERIES = 32


class KeysValues(NamedTuple):
    keys: Tensor  # [G, K, H * C], or already by head: [G, H, K, C]
    values: Tensor


@dataclass
class AttentionMask:
    """What each query may see."""

    queries: Grid
    bias: Tensor  # [G, H or 1, Q, K] added to the scores; minus infinity hides a key


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, head_width: int, biased: bool, scale: float, rate: float) -> None:
        super().__init__()
        self.heads, self.scale, self.dropout = heads, scale, Dropout(rate)
        self.query = Linear(width, heads * head_width, biased)
        self.key = Linear(width, heads * head_width, biased)
        self.value = Linear(width, heads * head_width, biased)
        self.output = Linear(heads * head_width, width, biased)

    def by_head(self, part: Tensor) -> Tensor:
        return part if part.dim() == 4 else part.unflatten(2, (self.heads, -1)).transpose(1, 2)

    def forward(self, x: Tensor, keys_values: KeysValues, mask: AttentionMask) -> Tensor:
        """[N, D] -> [N, D]"""
        queries, keys, values = map(self.by_head, (mask.queries.pad(self.query(x)), *keys_values))
        rate = self.dropout.rate
        # On a CPU the fused kernel draws a slow dropout mask, and takes twice as long for a decoding step.
        if x.is_cpu and (rate or (keys_values.keys.dim() == 4 and mask.queries.width <= _FEW_QUERIES)):
            scores = torch.add(mask.bias, queries @ keys.mT, alpha=self.scale)
            mixed = self.dropout(scores.softmax(-1).to(values.dtype)) @ values
        else:
            bias = mask.bias.to(queries.dtype)
            mixed = functional.scaled_dot_product_attention(queries, keys, values, bias, rate, scale=self.scale)
        return self.output(mask.queries.unpad(mixed.transpose(1, 2)).flatten(1))
