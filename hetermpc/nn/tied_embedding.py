"""An embedding table whose lookups and output head add into one gradient.

Autograd would fill a gradient the size of the whole vocabulary for each of them, and then add these up, which is a
tenth of a step on a CPU.
"""

from typing import Any

import torch
from torch import Tensor


def look_up_and_pass_on(table: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
    """`table[ids]`, and the table again, for its next user in this forward pass."""
    return _Lookup.apply(table, ids)


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(ids)
        ctx.shape = table.shape
        return table.index_select(0, ids), table.view_as(table)

    @staticmethod
    def backward(ctx: Any, of_rows: Tensor | None, of_table: Tensor | None) -> tuple[Tensor | None, None]:
        if of_rows is None:
            return of_table, None
        # The next user made `of_table` for us alone, so it can be changed in place.
        total = of_rows.new_zeros(ctx.shape) if of_table is None else of_table
        return total.index_add_(0, ctx.saved_tensors[0], of_rows), None
