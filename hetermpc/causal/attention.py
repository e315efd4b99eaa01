"""Attention over a forest of transcripts, biased by role. Transformers calls it through `AttentionInterface`.

    score(i, j) = q_i k_j * scale + bias[role of j's segment for i's segment, layer, head]

A token sees one segment at each depth of its tree. So the bias is a dot product too: between the query's bias for each
depth, and the key's depth as a one-hot vector. Appending both to the heads lets the fused kernels add the bias and
find its gradient, under one mask for all heads and layers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hetermpc.causal.passes import Pass
from hetermpc.nn.packing import lookup

ATTENTION_NAME = "hetermpc"
_QUERIES_AT_ONCE = 256  # a block of queries skips the columns after it, which nearly halves the work
_SPARE_COLUMNS = 256  # by which the cache grows


class KeyCache:
    """The keys and values of a grid's columns, in place."""

    def __init__(self) -> None:
        self._layers: dict[int, Tensor] = {}  # [2, G, key heads, capacity, C]

    def extend(self, layer: int, start: int, new: Tensor) -> Tensor:
        """Those of the first `start` columns, and then the `new` ones. Only a pass without gradients is kept."""
        stored = self._layers.get(layer)
        if stored is None:
            stored = new[:, :, :, :0]
        if torch.is_grad_enabled():
            return torch.cat([stored[:, :, :, :start], new], 3) if start else new
        end = start + new.shape[3]
        if end > stored.shape[3]:
            spare = _SPARE_COLUMNS * new.shape[3] // max(new.shape[3], 16) if start else 0
            stored = self._layers[layer] = functional.pad(stored[:, :, :, :start], (0, 0, 0, end - start + spare))
        stored[:, :, :, start:end] = new
        return stored[:, :, :, :end]


@dataclass
class PassState:
    """What one pass hands to every layer, through the model's keyword arguments."""

    step: Pass
    cache: KeyCache
    roles: Tensor  # [S, M] for each node, the role of each depth of its path
    bias: Tensor | None = None  # [L, roles, H]
    at_middle: Callable[[Tensor, Pass], Tensor] | None = None  # may change the [N, D] states of the middle layer
    _masks: dict[tuple[int | None, int], Tensor] = field(default_factory=dict)

    def mask(self, first: int, window: int | None, groups: int, dtype: torch.dtype) -> Tensor:
        """[G, 1, groups * Q, K] for the block of queries from `first`, to be added to the scores."""
        if (window, first) not in self._masks:
            width, total = self.step.visible.shape[1:]
            start, last = total - width, min(width, first + _QUERIES_AT_ONCE)
            visible = self.step.visible[:, first:last, : start + last]
            if window:
                positions = self.step.key_positions[:, : start + last]
                visible = visible & (positions[:, start + first :, None] - positions[:, None, :] < window)
            mask = torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -math.inf)
            self._masks[window, first] = mask.repeat(1, groups, 1)[:, None]
        return self._masks[window, first]


def forest_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    pass_state: PassState,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """From [1, heads, N, C] packed tokens to [1, N, H, C]. Several query heads may share a key head."""
    step, layer = pass_state.step, module.layer_idx
    assert isinstance(layer, int)
    width, value_width = query.shape[3], value.shape[3]
    scale = width**-0.5 if scaling is None else scaling
    queries, keys, values = (
        lookup(part[0].transpose(0, 1).to(value.dtype), step.tokens) for part in (query, key, value)
    )
    if pass_state.bias is not None:
        by_node = lookup(pass_state.bias[layer] / scale, pass_state.roles).mT.to(value.dtype)  # [S, H, M]
        depths = functional.one_hot(step.depths, by_node.shape[2]).to(value.dtype)  # [G, Q, M]
        queries = torch.cat([queries, lookup(by_node, step.nodes[step.tokens])], 3)
        keys = torch.cat([keys, depths[:, :, None].expand(-1, -1, keys.shape[2], -1)], 3)
    values = functional.pad(values, (0, keys.shape[3] - value_width))  # fused kernels want one width
    start = step.visible.shape[2] - step.visible.shape[1]
    keys, values = pass_state.cache.extend(layer, start, torch.stack([keys.transpose(1, 2), values.transpose(1, 2)]))

    groups = query.shape[1] // key.shape[1]
    queries = queries.transpose(1, 2).unflatten(1, (-1, groups))  # [G, key heads, groups, Q, C]
    blocks = []
    for number, block in enumerate(queries.split(_QUERIES_AT_ONCE, 3)):
        mask = pass_state.mask(number * _QUERIES_AT_ONCE, sliding_window, groups, value.dtype)
        parts = (block.flatten(2, 3), keys[:, :, : mask.shape[3]], values[:, :, : mask.shape[3]], mask)
        if softcap:
            mixed = _capped_attention(*parts, scale, softcap, width)
        else:
            mixed = functional.scaled_dot_product_attention(*parts, scale=scale)
        blocks.append(mixed[..., :value_width].unflatten(2, (groups, -1)).permute(0, 3, 1, 2, 4))
    by_cell = torch.cat(blocks, 1).flatten(2, 3).flatten(0, 1)  # [G * Q, H, C]
    return by_cell.index_select(0, step.cells)[None], None


def _capped_attention(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float, cap: float, width: int
) -> Tensor:
    """Gemma 2 squeezes its scores with a tanh, which no fused kernel of torch does. The bias comes after it."""
    scores = cap * torch.tanh(queries[..., :width] @ keys[..., :width].mT * (scale / cap))
    bias = queries[..., width:] @ keys[..., width:].mT * scale
    return (scores + bias + mask).softmax(-1, dtype=torch.float32).to(values.dtype) @ values
