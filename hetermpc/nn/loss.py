"""Cross-entropy through the output head, holding one block of logits where autograd would hold four copies of all."""

from typing import Any

import torch
from torch import Tensor

from hetermpc.nn.linear import linear, product_type

_BLOCK = 512  # tokens


def head_loss(states: Tensor, weight: Tensor, bias: Tensor | None, labels: Tensor) -> Tensor:
    """`cross_entropy(linear(states, weight, bias), labels, reduction="sum")`, for [N, D] states."""
    return _HeadLoss.apply(states, weight, bias, labels, torch.is_grad_enabled())


class _HeadLoss(torch.autograd.Function):
    """The forward pass turns each block of logits into its gradients on the spot."""

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, bias: Tensor | None, labels: Tensor, needs_gradients: bool
    ) -> Tensor:
        total = states.new_zeros((), dtype=torch.float32)
        state_parts, weight_gradient, bias_gradient = [], None, None
        table = weight.to(product_type(weight))  # autocast would convert it anew for each product
        for block, wanted in zip(states.split(_BLOCK), labels[:, None].split(_BLOCK), strict=True):
            logits = linear(block, table, bias).float()
            logits -= logits.amax(1, keepdim=True)
            total -= logits.gather(1, wanted).sum()
            sums = logits.exp_().sum(1, keepdim=True)
            total += sums.log().sum()
            if needs_gradients:
                errors = logits.div_(sums).scatter_add_(1, wanted, -torch.ones_like(sums))  # softmax - one-hot
                if bias is not None:
                    bias_gradient = errors.sum(0) + (0 if bias_gradient is None else bias_gradient)
                errors = errors.to(table.dtype)
                state_parts.append(errors @ table)
                part = errors.T @ block
                weight_gradient = part.to(weight.dtype) if weight_gradient is None else weight_gradient.add_(part)
        if needs_gradients:
            ctx.gradients = (torch.cat(state_parts).to(states.dtype), weight_gradient, bias_gradient)
        return total

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None  # let go, so that autograd can add to them in place
        if scale.device.type != "cpu" or scale != 1:  # on a CPU, looking is free and multiplying is not
            gradients = [None if gradient is None else gradient.mul_(scale) for gradient in gradients]
        return (*gradients, None, None)
