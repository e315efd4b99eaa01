"""The state of an unfinished training, in one file that is replaced whole.

Data order and dropout are seeded by the epoch and the step, so there is no random state to keep.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

from hetermpc.runs.folder import read_tensors, write_tensors

Tensors = dict[str, torch.Tensor]
_OPTIMIZER = "optimizer/"


@dataclass
class State:
    dropout: bool | None = None
    step: int = 0
    examples: int = 0
    seconds: float = 0.0  # against the time budget: steps, validations and checkpoints
    step_seconds: float = 0.0  # steps alone, with their data loading
    loss_sum: float = 0.0  # since the last validation
    loss_tokens: int = 0
    best_perplexity: float | None = None
    best_step: int = 0
    stale_validations: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)  # an entry for each validation
    curve: list[tuple[int, float]] = field(default_factory=list)  # (step, loss since the last point)


def save_checkpoint(path: Path, weights: Tensors, optimizer: torch.optim.Optimizer, state: State) -> None:
    moments = {
        f"{_OPTIMIZER}{index}/{name}": value
        for index, entry in optimizer.state_dict()["state"].items()
        for name, value in entry.items()
    }
    write_tensors(path, weights | moments, {"state": json.dumps(asdict(state))})


def read_checkpoint(path: Path) -> tuple[Tensors, dict[int, Tensors], State]:
    """The weights, the optimizer's state by parameter number, and the progress."""
    weights: Tensors = {}
    moments: dict[int, Tensors] = {}
    for key, mapped in read_tensors(path).items():
        tensor = mapped.clone()  # off the file, and aligned like new tensors: matrix kernels round by alignment
        if key.startswith(_OPTIMIZER):
            _, index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = tensor
        else:
            weights[key] = tensor
    with safe_open(path, "pt") as file:
        return weights, moments, State(**json.loads(file.metadata()["state"]))
