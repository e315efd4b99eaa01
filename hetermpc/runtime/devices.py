"""Where a model runs, and in which precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

import torch

from hetermpc.data_loaders.errors import InputError
from hetermpc.settings.training import TrainConfig

T = TypeVar("T")


@dataclass(frozen=True)
class Hardware:
    """A device, and whether it computes in bfloat16."""

    device: torch.device
    bfloat16: bool

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto") -> "Hardware":
        """The hardware that a user's `device` and `precision` stand for on this machine."""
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

    @contextmanager
    def autocast(self) -> Iterator[None]:
        """The context in which the network computes."""
        with self.as_current(), torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            yield

    @contextmanager
    def as_current(self) -> Iterator[None]:
        """Make this the thread's current GPU, which Triton's kernels and pinned memory use whatever their tensors'.

        cuDNN's attention is off meanwhile. It plans anew for each shape, and hardly two batches have the same.
        """
        if self.device.type != "cuda":
            yield
            return
        was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
        torch.backends.cuda.enable_cudnn_sdp(False)
        try:
            with torch.cuda.device(self.device):
                yield
        finally:
            torch.backends.cuda.enable_cudnn_sdp(was_enabled)

    def move(self, value: T) -> T:
        """Move the tensors in nested dataclasses, lists, tuples and dicts. DGL graphs stay where they are."""
        return value if self.device.type == "cpu" else self._moved(value)

    def _moved(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            if value.is_cpu and self.device.type == "cuda":
                # Only from pinned memory does a copy not wait for the GPU's queue. An expanded view cannot be pinned.
                value = value.contiguous().pin_memory()
            return value.to(self.device, non_blocking=True)
        if isinstance(value, list | tuple):
            build = getattr(value, "_make", type(value))  # a NamedTuple has its own way
            return build(map(self._moved, value))
        if isinstance(value, dict):
            return {key: self._moved(part) for key, part in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{part.name: self._moved(getattr(value, part.name)) for part in fields(value)})
        return value

    def __str__(self) -> str:
        return f"{self.device} in {'bfloat16' if self.bfloat16 else 'float32'}"


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is many times slower than float32, so only native support counts."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported()
