"""AdamW with a rate for each kind of weight, and its schedule."""

from functools import cache

import torch
from torch import Tensor

from hetermpc.models.responder import Responder


def make_optimizer(network: Responder) -> torch.optim.AdamW:
    """A fused AdamW over the weights that are trained."""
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


def set_rates(optimizer: torch.optim.Optimizer, step: int, warmup_steps: int, share_done: float) -> float:
    """Set each rate to a share of its peak, which rises over the warm-up and falls to zero. Returns that share."""
    factor = min(1.0, (step + 1) / (warmup_steps + 1)) * max(0.0, 1 - share_done)
    for group in optimizer.param_groups:
        group["lr"] = group["peak_lr"] * factor
    return factor


def scaled_step(optimizer: torch.optim.Optimizer, divisor: Tensor, skip: Tensor) -> None:
    """Step on the gradients divided by `divisor`, unless `skip`, with no pass over them and no wait for the device.

    These two attributes are how torch's GradScaler talks to a fused optimizer. They are not public.
    """
    vars(optimizer).update(grad_scale=divisor.float(), found_inf=skip.float())
    optimizer.step()


@cache
def require_scaled_steps(device: torch.device) -> None:
    """Try `scaled_step` on one number. A torch that ignored it would train without clipping, and say nothing."""
    weight = torch.zeros(1, device=device, requires_grad=True)
    optimizer = torch.optim.AdamW([weight], betas=(0.5, 0.5), fused=True)
    for skip in (True, False):
        weight.grad = torch.full_like(weight, 8.0)
        scaled_step(optimizer, torch.tensor(4.0, device=device), torch.tensor(skip, device=device))
    if optimizer.state[weight]["exp_avg"].item() != 1.0:  # half of 8 / 4, from the one step that was not skipped
        raise RuntimeError(
            f"The fused AdamW of torch {torch.__version__} does not scale gradients as hetermpc asks, so they would "
            "be neither averaged nor clipped. Upgrade hetermpc, or install an earlier torch."
        )
