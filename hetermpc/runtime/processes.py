"""The processes that train together. `torchrun` and `accelerate launch` describe them in environment variables."""

import atexit
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from hetermpc.runtime.progress import log


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place among those that train together."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader writes files and reports progress."""
        return self.rank == 0

    def share(self, count: int) -> slice:
        """This process's part of `count` items. Neighbours stay together, since they share text."""
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def total(self, values: Tensor) -> Tensor:
        """The sum over all processes, in place."""
        if self.size > 1:
            distributed.all_reduce(values)
        return values

    def largest(self, values: Sequence[float]) -> list[float]:
        """On the CPU, so that agreeing on the time never waits for a GPU."""
        agreed = torch.tensor(values, dtype=torch.float64)
        if self.size > 1:
            distributed.all_reduce(agreed, distributed.ReduceOp.MAX)
        return agreed.tolist()

    def meet(self) -> None:
        """Wait until every process is here."""
        self.largest([0])


@contextmanager
def joined_processes() -> Iterator[ProcessGroup]:
    """The processes that the launcher started, or this one alone. Within the block, only the leader gives notices."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        yield ProcessGroup()
        return
    if not distributed.is_initialized():
        # The group lasts as long as the process: one that is joined again meets its old addresses, and hangs.
        distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
        atexit.register(_leave)
    processes, level = ProcessGroup(distributed.get_rank(), distributed.get_world_size()), log.level
    log.setLevel(level if processes.leads else logging.ERROR)
    try:
        yield processes
    finally:
        log.setLevel(level)


def is_leader() -> bool:
    """Whether this process speaks for all: the first of those that a launcher started, or the only one."""
    return os.environ.get("RANK", "0") == "0"


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
