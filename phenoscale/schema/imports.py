"""Faster imports, for processes that are phenoscale's own."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def long_lived() -> Iterator[None]:
    """Keep the collector off what exists by the end of the block, at the process's exit too."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
