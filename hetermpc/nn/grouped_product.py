"""Rows in groups, each group times its own matrices."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

Groups = Sequence[tuple[int, int]]  # (which matrices, how many rows), in the order of the rows


def grouped_product(rows: Tensor, matrices: Tensor, groups: Groups) -> Tensor:
    """[N, H, C] and [any, H, C, C] -> [N, H, C], in the precision of the rows."""
    return _GroupedProduct.apply(rows, matrices.to(rows.dtype), groups)


def _by_head(groups: Groups, *tables: Tensor) -> Iterator[tuple[Any, ...]]:
    """Each group's number, and its [H, rows, C] part of each table."""
    parts = (table.transpose(0, 1).split([count for _, count in groups], 1) for table in tables)
    return zip((number for number, _ in groups), *parts, strict=True)


class _GroupedProduct(torch.autograd.Function):
    """Writes each part in place. Autograd would slice, copy and join them all again in both passes."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrices: Tensor, groups: Groups) -> Tensor:
        ctx.save_for_backward(rows, matrices)
        ctx.groups, result = groups, rows.new_empty(rows.shape)
        for number, part, out in _by_head(groups, rows, result):
            out.copy_(torch.bmm(part, matrices[number]))
        return result

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        rows, matrices = ctx.saved_tensors
        for_rows, for_matrices = rows.new_empty(rows.shape), torch.zeros_like(matrices)
        for number, part, given, out in _by_head(ctx.groups, rows, upstream, for_rows):
            out.copy_(torch.bmm(given, matrices[number].mT))
            torch.bmm(part.mT, given, out=for_matrices[number])
        return for_rows, for_matrices, None
