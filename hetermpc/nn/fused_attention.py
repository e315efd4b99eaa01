"""The Triton kernels as torch operators, which autograd, autocast and torch.compile all accept."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from hetermpc.nn.edge_attention import EdgeIndex

EDGES_A_BLOCK = 16  # most nodes of a conversation have fewer


def fused_edge_attention(queries: Tensor, keys: Tensor, values: Tensor, edges: EdgeIndex) -> Tensor:
    """Equal to `edge_attention`. The inputs may be in any precision; the result is in float32."""
    tables = (queries.contiguous(), keys.contiguous(), values.contiguous())
    return _attend(*tables, edges.sources, edges.target_starts, edges.targets_by_source, edges.source_starts)[0]


def _launch(name: str, own: Tensor, *arguments: Tensor) -> None:
    """One program for each node and head of `own`."""
    from hetermpc.nn import kernels  # Triton comes only with torch's CUDA builds

    nodes, heads, width = own.shape
    if nodes:
        with torch.cuda.device(own.device) if own.is_cuda else nullcontext():
            lanes = 1 << (width - 1).bit_length()
            getattr(kernels, name)[nodes, heads](*arguments, heads, width, lanes, EDGES_A_BLOCK, num_warps=2)


def _results(queries: Tensor, *_: Tensor) -> tuple[Tensor, Tensor]:
    return queries.new_empty(queries.shape, dtype=torch.float32), queries.new_empty(
        queries.shape[:2], dtype=torch.float32
    )


def _gradients(queries: Tensor, keys: Tensor, values: Tensor, *_: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return queries.new_empty(queries.shape), keys.new_empty(keys.shape), values.new_empty(values.shape)


@torch.library.custom_op("hetermpc::edge_attention", mutates_args=())
def _attend(
    queries: Tensor, keys: Tensor, values: Tensor,
    sources: Tensor, target_starts: Tensor, targets: Tensor, source_starts: Tensor,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    mixed, log_sums = _results(queries)
    _launch("forward", queries, queries, keys, values, sources, target_starts, mixed, log_sums)
    return mixed, log_sums


@torch.library.custom_op("hetermpc::edge_attention_backward", mutates_args=())
def _attend_backward(
    queries: Tensor, keys: Tensor, values: Tensor,
    sources: Tensor, target_starts: Tensor, targets: Tensor, source_starts: Tensor,
    mixed: Tensor, log_sums: Tensor, upstream: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    tables, baselines, upstream = (queries, keys, values), torch.empty_like(log_sums), upstream.contiguous()
    for_queries, for_keys, for_values = _gradients(*tables)
    incoming, outgoing = (*tables, sources, target_starts), (*tables, targets, source_starts)
    _launch("backward_by_target", queries, *incoming, mixed, log_sums, upstream, for_queries, baselines)
    _launch("backward_by_source", keys, *outgoing, log_sums, baselines, upstream, for_keys, for_values)
    return for_queries, for_keys, for_values


def _remember(ctx: Any, inputs: tuple[Tensor, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs, *output)


def _backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    return (*_attend_backward(*ctx.saved_tensors, upstream), None, None, None, None)


_attend.register_fake(_results)
_attend_backward.register_fake(_gradients)
_attend.register_autograd(_backward, setup_context=_remember)
