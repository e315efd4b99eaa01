"""AdamW with a rate for each kind of weight, and its schedule."""

import torch

from hetermpc.config import TrainConfig
from hetermpc.models.network import Network
from hetermpc.nn.transformer import Architecture

_RATES_AT_WIDTH_768 = {"bart": 1e-4, "bert": 1e-4, "t5": 3e-4}


def default_rate(shape: Architecture) -> float:
    """Narrower models take larger steps."""
    return _RATES_AT_WIDTH_768[shape.family] * 768 / shape.width


def make_optimizer(network: Network, config: TrainConfig) -> torch.optim.AdamW:
    rates = {"backbone": config.lr, "graph": config.graph_lr, "role_bias": config.bias_lr}
    groups: dict[str, list[tuple[str, torch.nn.Parameter]]] = {}
    for name, parameter in network.named_parameters():
        # Compression carries whole node states, as a backbone layer does, so it must move as slowly.
        kind = "backbone" if ".compress." in name else name.split(".")[0]
        groups.setdefault(kind, []).append((name, parameter))
    return torch.optim.AdamW(
        [{"params": named, "peak_lr": rates[kind]} for kind, named in groups.items()],
        eps=config.adam_epsilon,
        weight_decay=config.weight_decay,
        fused=True,
    )


def set_rates(optimizer: torch.optim.Optimizer, step: int, warmup_steps: int, share_done: float) -> None:
    factor = min(1.0, (step + 1) / (warmup_steps + 1)) * max(0.0, 1 - share_done)
    for group in optimizer.param_groups:
        group["lr"] = group["peak_lr"] * factor
