"""What glibc's allocator does with freed memory. With any other C library, nothing here has an effect."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's names for them
_LARGEST_BLOCK = 32 << 20  # the threshold that glibc itself comes to, with twice as much kept at the top of its heap


def return_freed_memory() -> None:
    """glibc keeps the memory of many small tensors after they are freed, and gives a large one new memory."""
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Otherwise each batch's memory goes back to the system, and taking it again is a tenth of a fit's time."""
    _keep_at_most(1 << 30)
    try:
        yield
    finally:
        _keep_at_most(2 * _LARGEST_BLOCK)
        return_freed_memory()


def _keep_at_most(size: int) -> None:
    if _HAS_GLIBC:
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, _LARGEST_BLOCK)
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, size)
