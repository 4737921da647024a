"""Tuning that affects a whole process."""

import contextlib
import ctypes
import gc
import os
import platform
from collections.abc import Iterator

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Stop glibc from mapping and unmapping every large array, which halves a network's speed."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 2**25)
        mallopt(M_TRIM_THRESHOLD, 2**28)


def cache_few_kernels() -> None:
    """oneDNN keeps a kernel for each of the last 1,024 shapes, and every leaf has its own: 600 MB.

    This has to come before torch's first convolution.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "256")


@contextlib.contextmanager
def long_lived() -> Iterator[None]:
    """Keep the collector off what exists by the end of the block, at the process's exit too."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
