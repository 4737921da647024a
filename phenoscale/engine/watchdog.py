"""A time limit for work that may hang where Python cannot interrupt it."""

import contextlib
import faulthandler
import threading
import time
from collections.abc import Iterator

_deadlines: dict[object, float] = {}  # faulthandler has one timer for the whole process
_lock = threading.Lock()


@contextlib.contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """End this process if the block takes longer. The driver then finds the image at fault."""
    token = object()
    with _lock:
        _deadlines[token] = time.monotonic() + seconds
        _arm()
    try:
        yield
    finally:
        with _lock:
            del _deadlines[token]
            _arm()


def _arm() -> None:
    if _deadlines:
        left = max(min(_deadlines.values()) - time.monotonic(), 0.01)
        faulthandler.dump_traceback_later(left, exit=True, file=2)
    else:
        faulthandler.cancel_dump_traceback_later()
