"""The state of an unfinished training, in one file that is replaced whole.

Data order and dropout are seeded by the epoch and the step, so there is no random state to keep.
"""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import safe_open

from hetermpc.runs.tensors import Tensors, read_tensors, take_off_file, write_tensors
from hetermpc.training.state import State

_OPTIMIZER = "optimizer/"


def save_checkpoint(path: Path, weights: Tensors, optimizer: torch.optim.Optimizer, state: State) -> None:
    """Write the latest weights, the optimizer's moments and the progress."""
    moments = {
        f"{_OPTIMIZER}{index}/{name}": value
        for index, entry in optimizer.state_dict()["state"].items()
        for name, value in entry.items()
    }
    write_tensors(path, weights | moments, {"state": json.dumps(asdict(state))})


def checkpoint_weights(path: Path) -> Tensors:
    """The latest weights, as views of the file."""
    return {name: tensor for name, tensor in read_tensors(path).items() if not name.startswith(_OPTIMIZER)}


def restore_progress(path: Path, optimizer: torch.optim.Optimizer) -> State:
    """Give the optimizer its moments back, and return how far training had come."""
    moments: dict[int, Tensors] = {}
    for key, tensor in read_tensors(path).items():
        if key.startswith(_OPTIMIZER):
            _, index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = tensor
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    take_off_file(tensor for entry in optimizer.state.values() for tensor in entry.values())
    with safe_open(path, "pt") as file:
        return State(**json.loads(file.metadata()["state"]))
