"""The likelihood of given tokens."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

_SCORED_AT_ONCE = 512  # tokens, each with logits over the whole vocabulary


def token_losses(head: Callable[[Tensor], Tensor], states: Tensor, labels: Tensor) -> Tensor:
    """[N] the negative log-likelihood of each label. `head` turns [N, D] states into logits."""
    blocks = zip(states.split(_SCORED_AT_ONCE), labels.split(_SCORED_AT_ONCE), strict=True)
    return torch.cat([functional.cross_entropy(head(block), wanted, reduction="none") for block, wanted in blocks])
