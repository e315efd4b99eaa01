"""Files of tensors. They are memory-mapped, so reading one makes no second copy of a model."""

from collections.abc import Iterable
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.writing import replacing

Tensors = dict[str, torch.Tensor]


def write_tensors(path: Path, tensors: Tensors, metadata: dict[str, str] | None = None) -> None:
    """Write the whole file, or leave the old one."""
    try:
        with replacing(path) as scratch:
            save_file(tensors, scratch, metadata)
    except SafetensorError as error:
        raise InputError(f"{path}: cannot be written ({error}). Free some disk space, then use --resume.") from None


def read_tensors(path: Path) -> Tensors:
    """Tensors that are views of the file. Changing them leaves the file as it is."""
    try:
        return load_file(path)
    except (SafetensorError, OSError) as error:
        raise damaged(path, error) from None


def take_off_file(tensors: Iterable[torch.Tensor]) -> None:
    """Give each tensor memory of its own, one at a time, so that training can replace the file that they came from.

    They are then aligned like new tensors too, which matters since matrix kernels round by alignment.
    """
    for tensor in tensors:
        if tensor.is_cpu:
            tensor.data = tensor.data.clone()


def damaged(path: Path, cause: object) -> InputError:
    """The error for a part of a run that cannot be used."""
    return InputError(f"{path}: missing or damaged ({cause}). Copy the whole run folder again.")
