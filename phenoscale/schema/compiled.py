"""Loops that Numba compiles on first use, and keeps on disk."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def compiled(function: Callable[P, T]) -> Callable[P, T]:
    """Numba is imported at the first call, so that a driver never pays for it."""

    @cache
    def machine_code() -> Any:
        import numba

        try:
            return numba.njit(cache=True, nogil=True)(function)
        except RuntimeError:  # no folder can be written to, as in some containers
            return numba.njit(nogil=True)(function)

    @wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        return machine_code()(*arguments, **named)

    return call
