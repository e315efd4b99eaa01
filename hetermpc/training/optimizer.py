"""AdamW with a rate for each kind of weight, and its schedule."""

import torch

from hetermpc.models.responder import Responder


def make_optimizer(network: Responder) -> torch.optim.AdamW:
    groups: dict[float | None, list[torch.nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            groups.setdefault(network.learning_rate(name), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": parameters, "peak_lr": rate} for rate, parameters in groups.items()],
        eps=network.config.adam_epsilon,
        weight_decay=network.config.weight_decay,
        fused=True,
    )


def set_rates(optimizer: torch.optim.Optimizer, step: int, warmup_steps: int, share_done: float) -> None:
    factor = min(1.0, (step + 1) / (warmup_steps + 1)) * max(0.0, 1 - share_done)
    for group in optimizer.param_groups:
        group["lr"] = group["peak_lr"] * factor
