"""Settings checked against their declarations, with messages a user can act on."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import pydantic

from phenoscale.schema.errors import UsageError

M = TypeVar("M", bound=pydantic.BaseModel)


def validate(kind: type[M], values: Mapping[str, Any]) -> M:
    try:
        return kind.model_validate(values)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        where = f"{first['loc'][0]} = {first['input']!r}" if first["loc"] else "Settings"
        raise UsageError(f"{where}: {problem[0].lower()}{problem[1:]}.") from None


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    known = sorted(known)
    close = difflib.get_close_matches(name, known, 1)
    hint = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}."
    return UsageError(f"There is no {what} called {name!r}. {hint}")
