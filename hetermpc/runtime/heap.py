"""Keeping freed memory for the next step.

glibc hands each large block back to the system, and faulting it in again is a tenth of a step on a CPU.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4  # from malloc.h
_KEEPING = {_MMAP_MAX: 0, _TRIM_THRESHOLD: -1}
_USUAL = {_MMAP_MAX: 65536, _MMAP_THRESHOLD: 2**25, _TRIM_THRESHOLD: 2**26}  # where glibc's sliding thresholds end
_users = 0


@contextmanager
def reusing_memory() -> Iterator[None]:
    """May be nested, as validation is in training."""
    global _users
    _set(_KEEPING)
    _users += 1
    try:
        yield
    finally:
        _users -= 1
        if not _users:
            _set(_USUAL)
            release_free_memory()


def release_free_memory() -> None:
    if _libc:
        _libc.malloc_trim(0)


def _set(options: dict[int, int]) -> None:
    for option, value in options.items():
        if _libc:
            _libc.mallopt(option, value)
