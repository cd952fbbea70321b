"""Keeping freed memory from one training step to the next."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3  # options of mallopt(3)
LARGEST_ON_HEAP = 32 << 20  # the most that glibc allows, and where it settles by itself


@contextmanager
def freed_memory_kept() -> Iterator[None]:
    """glibc would hand a step's activations back to Linux, and the next step would fault each page in again."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    glibc = ctypes.CDLL(None)
    glibc.mallopt(MMAP_THRESHOLD, LARGEST_ON_HEAP)
    glibc.mallopt(TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        glibc.mallopt(TRIM_THRESHOLD, 2 * LARGEST_ON_HEAP)
        glibc.malloc_trim(0)
