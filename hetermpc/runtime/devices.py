"""Where a model runs, and in which precision."""

import os
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

import torch

from hetermpc.data_loaders.errors import InputError
from hetermpc.settings.training import TrainConfig

T = TypeVar("T")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bfloat16: bool

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto") -> "Hardware":
        TrainConfig.checked({"precision": precision})
        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        present = ["cpu", *["cuda"][:gpus], *(f"cuda:{index}" for index in range(gpus))]
        name = ("cuda" if gpus else "cpu") if device == "auto" else str(device)
        if name not in present:
            raise InputError(f"No device {name!r} here. Choose from auto, {', '.join(present)}.")
        if name == "cuda" and "LOCAL_RANK" in os.environ:  # one process for each GPU
            name = f"cuda:{int(os.environ['LOCAL_RANK']) % gpus}"
            torch.cuda.set_device(name)
        chosen = torch.device(name)
        return cls(chosen, _has_bfloat16(chosen) if precision == "auto" else precision == "bfloat16")

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def move(self, value: T) -> T:
        """Move the tensors in nested dataclasses and lists. Anything else, DGL graphs included, stays where it is."""
        found: Any = value
        if isinstance(found, torch.Tensor):
            found = found.to(self.device, non_blocking=True)
        elif self.device.type == "cpu":
            pass
        elif isinstance(found, list):
            found = [self.move(item) for item in found]
        elif is_dataclass(found) and not isinstance(found, type):
            found = replace(found, **{part.name: self.move(getattr(found, part.name)) for part in fields(found)})
        return found

    def __str__(self) -> str:
        return f"{self.device} in {'bfloat16' if self.bfloat16 else 'float32'}"


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is many times slower than float32, so only native support counts."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported()
