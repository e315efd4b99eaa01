"""Keeping freed memory for the next step.

glibc hands each large block back to the system, and faulting it in again is a tenth of a step on a CPU. Its settings
belong to the whole process and cannot be put back, so nothing here acts until the process's owner calls `tune_memory`.
"""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4  # from malloc.h
_KEEPING = {_MMAP_MAX: 0, _TRIM_THRESHOLD: -1}
_USUAL = {_MMAP_MAX: 65536, _MMAP_THRESHOLD: 2**25, _TRIM_THRESHOLD: 2**26}  # where glibc's sliding thresholds end
# torch reads these when it first computes on a CPU. Huge pages spare most page faults. oneDNN would cache a plan for
# each of 1024 shapes, and since no two batches have the same, they only pin down a gigabyte of the heap.
_ENVIRONMENT = {"THP_MEM_ALLOC_ENABLE": "1", "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128", "LRU_CACHE_CAPACITY": "8"}

_libc: ctypes.CDLL | None = None  # until `tune_memory`
_depth = 0


def tune_memory() -> None:
    """Tune this whole process's memory for training and generating on a CPU, as the command line does.

    It sets three environment variables that torch reads, and lets hetermpc change malloc's settings. Call it before
    torch first computes, in a process that does little else.

    Returns:
        Nothing.

    Example:
        >>> hetermpc.tune_memory()
        >>> model = hetermpc.train("chat-graphs", "chat-run")
    """
    global _libc
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if platform.libc_ver()[0] == "glibc":
        _libc = ctypes.CDLL(None)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Keep freed memory within this block. Blocks may be nested, as validation is in training."""
    global _depth
    _set(_KEEPING)
    _depth += 1
    try:
        yield
    finally:
        _depth -= 1
        if not _depth:
            _set(_USUAL)
            release_free_memory()


def release_free_memory() -> None:
    """Hand the memory that was kept back to the system."""
    if _libc:
        _libc.malloc_trim(0)


def _set(options: dict[int, int]) -> None:
    if _libc:
        for option, value in options.items():
            _libc.mallopt(option, value)
