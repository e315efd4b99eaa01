"""Clocks that wait for the GPU, and peak memory."""

import resource
import statistics
import time
from collections.abc import Callable, Mapping

import torch


def seconds(work: Callable[[], object]) -> float:
    wait = torch.cuda.synchronize if torch.cuda.is_available() else lambda: None
    wait()
    started = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - started


def median_seconds(rivals: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """In turns, so that a change in the machine's speed falls on all alike. The first round only warms up."""
    times = [{name: seconds(work) for name, work in rivals.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(one[name] for one in times[1:]) for name in rivals}


def peak_gigabytes() -> float:
    """Of the GPU if there is one, else of this process. Linux counts the latter in units of 1,024 bytes."""
    if torch.cuda.is_available():
        return torch.cuda.max_memory_allocated() / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
