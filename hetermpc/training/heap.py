"""Handing freed memory back to the system.

Every batch has other shapes, so glibc's heap fills with holes that stay resident: over a gigabyte in half an hour.
"""

import ctypes
import platform

_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def release_free_memory() -> None:
    if _libc:
        _libc.malloc_trim(0)
