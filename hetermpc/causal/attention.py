"""Attention over a forest of transcripts, biased by role. Transformers calls it through `AttentionInterface`.

    score(i, j) = q_i k_j * scale + bias[role of j's segment for i's segment, layer, head]

A token sees one segment at each depth of its tree. So the bias is a dot product too: between the query's bias for each
depth, and the key's depth as a one-hot vector. Appending both to the heads lets one matrix product add the bias
and find its gradient, under one mask for all heads and layers.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hetermpc.causal.passes import Block, Pass
from hetermpc.nn.packing import lookup

ATTENTION_NAME = "hetermpc"
_SPARE_STEPS, _MOST_SPARE_COLUMNS = 32, 256  # by which the cache grows


class KeyCache:
    """The keys and values of a grid's columns, in place."""

    def __init__(self) -> None:
        self._tables: dict[Hashable, Tensor] = {}  # [G, key heads, capacity, C]

    def extend(self, name: Hashable, start: int, new: Tensor) -> Tensor:
        """The first `start` columns of a table, and then the `new` ones. Only a pass without gradients is kept."""
        stored = self._tables.get(name, new[:, :, :0])
        if torch.is_grad_enabled():
            return torch.cat([stored[:, :, :start], new], 2)
        end = start + new.shape[2]
        if end > stored.shape[2]:
            spare = min(_SPARE_STEPS * new.shape[2], _MOST_SPARE_COLUMNS) if start else 0
            stored = self._tables[name] = functional.pad(stored[:, :, :start], (0, 0, 0, end - start + spare))
        stored[:, :, start:end] = new
        return stored[:, :, :end]


@dataclass
class PassState:
    """What one pass hands to every layer, through the model's keyword arguments."""

    step: Pass
    cache: KeyCache
    roles: Tensor  # [S, M] for each node, the role of each depth of its path
    bias: Tensor | None = None  # [L, roles, H]
    at_middle: Callable[[Tensor, Pass], Tensor] | None = None  # may change the [N, D] states of the middle layer
    _masks: dict[int | None, list[Tensor]] = field(default_factory=dict)

    def masks(self, window: int | None, groups: int, dtype: torch.dtype) -> list[Tensor]:
        """[g, 1, groups * q, k] for each block, to be added to its scores. All layers of one `window` share them."""
        if window not in self._masks:
            hidden = [~self._visible(block, window).repeat(1, groups, 1)[:, None] for block in self.step.blocks]
            self._masks[window] = [torch.zeros_like(part, dtype=dtype).masked_fill_(part, -math.inf) for part in hidden]
        return self._masks[window]

    def _visible(self, block: Block, window: int | None) -> Tensor:
        if not window:
            return block.visible
        key_positions = _of_block(self.step.key_positions, block, 1)
        is_near = self.step.positions[block.tokens][:, :, None] - key_positions[:, None, :] < window
        near = block.visible & is_near
        return torch.where(near.any(2, keepdim=True), near, block.visible)  # padding must see something


def _of_block(grid: Tensor, block: Block, column_dimension: int) -> Tensor:
    part = grid[block.rows]
    return part if block.columns is None else part.index_select(column_dimension, block.columns)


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
    width = query.shape[3]
    scale = width**-0.5 if scaling is None else scaling
    queries, keys, values = (part[0].transpose(0, 1).to(value.dtype) for part in (query * scale, key, value))
    keys, values = lookup(keys, step.tokens), lookup(values, step.tokens)  # [G, Q, key heads, C]
    if pass_state.bias is not None:
        by_node = lookup(pass_state.bias[layer], pass_state.roles).mT.to(value.dtype)  # [S, H, M]
        depths = functional.one_hot(step.depths, by_node.shape[2]).to(value.dtype)  # [G, Q, M]
        queries = torch.cat([queries, by_node.index_select(0, step.nodes)], 2)
        keys = torch.cat([keys, depths[:, :, None].expand(-1, -1, keys.shape[2], -1)], 3)
    start = step.key_positions.shape[1] - step.tokens.shape[1]
    keys = pass_state.cache.extend(("keys", layer), start, keys.transpose(1, 2))
    values = pass_state.cache.extend(("values", layer), start, values.transpose(1, 2))

    groups = query.shape[1] // key.shape[1]
    by_cell = []
    for block, mask in zip(step.blocks, pass_state.masks(sliding_window, groups, value.dtype), strict=True):
        # The query heads of one key head stand below each other, so its keys are read once.
        stacked = lookup(queries, block.tokens).transpose(1, 2).unflatten(1, (-1, groups)).flatten(2, 3)
        mixed = _attend(stacked, _of_block(keys, block, 2), _of_block(values, block, 2), mask, softcap, width)
        by_cell.append(mixed.unflatten(2, (groups, -1)).flatten(1, 2).transpose(1, 2).flatten(0, 1))  # [g * q, H, C]
    return torch.cat(by_cell).index_select(0, step.cells)[None], None


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, cap: float | None, width: int) -> Tensor:
    """The first `width` features of the queries and keys are the model's own, and the rest give the bias."""
    if cap:  # Gemma 2 squeezes its scores, which no fused kernel of torch does
        own_scores = queries[..., :width] @ keys[..., :width].mT
        scores = cap * torch.tanh(own_scores / cap) + queries[..., width:] @ keys[..., width:].mT
    elif queries.is_cpu and queries.dtype == torch.bfloat16:  # three times as fast as the fused kernel
        scores = queries @ keys.mT
    else:
        wide_values = functional.pad(values, (0, keys.shape[3] - values.shape[3]))  # the kernels want one width
        mixed = functional.scaled_dot_product_attention(queries, keys, wide_values, mask, scale=1.0)
        return mixed[..., : values.shape[3]]
    return scores.add_(mask).softmax(-1).to(values.dtype) @ values
