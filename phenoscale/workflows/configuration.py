"""Settings from a TOML file and from the caller, sorted into the run's and the method's."""

import os
import posixpath
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from phenoscale.files.text import read_limited, to_text
from phenoscale.files.urls import canonical, is_local
from phenoscale.models.modelfile import shipped_models
from phenoscale.schema.errors import UsageError
from phenoscale.schema.options import RIVALS, Options
from phenoscale.schema.recipe import Recipe
from phenoscale.schema.validation import unknown, validate

Path = str | os.PathLike[str]
PATHS = ("out", "masks", "model", "manifest", "metadata", "calibration")


@dataclass(frozen=True)
class Configuration:
    inputs: list[str]
    out: str | None
    options: Options
    settings: dict[str, Any]  # only those that were given, since a store has the rest


def configure(recipe: Recipe, file: Path | None, given: Mapping[str, Any]) -> Configuration:
    """What the caller gives overrides the file. A value of None is one that was not given."""
    values = _read(canonical(file), recipe.name) if file else {}
    given = _spelt_alike({name: value for name, value in given.items() if value is not None})
    for rivals in RIVALS:
        if given.keys() & rivals:
            values = {name: value for name, value in values.items() if name not in rivals}
    values |= {n: os.fspath(v) if isinstance(v, os.PathLike) else v for n, v in given.items()}

    inputs, out = as_list(values.pop("inputs", [])), values.pop("out", None)
    known = [*Options.model_fields, *recipe.settings.model_fields]
    for name in values.keys() - known:
        raise unknown("setting", name, known)
    options = validate(Options, {n: v for n, v in values.items() if n in Options.model_fields})
    settings = {n: v for n, v in values.items() if n in recipe.settings.model_fields}
    settings = recipe.settings.expanded(settings)
    return Configuration([canonical(i) for i in inputs], out and canonical(out), options, settings)


def as_list(inputs: Path | Sequence[Path]) -> list[Path]:
    return [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)


def _spelt_alike(values: Mapping[str, Any]) -> dict[str, Any]:
    """Accept a setting under its command-line spelling too."""
    spelt = {name.lower().replace("-", "_"): value for name, value in values.items()}
    if isinstance(spelt.get("no_pixels"), bool):
        spelt["pixels"] = not spelt.pop("no_pixels")
    return spelt


def _read(address: str, recipe: str) -> dict[str, Any]:
    try:
        values = tomllib.loads(to_text(read_limited(address, 1), address))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{address} is not valid TOML: {error}.") from None
    if isinstance(values.get(recipe), dict):
        values |= values.pop(recipe)
    values = _spelt_alike(values)

    def beside(name: str, path: object) -> str:
        if not isinstance(path, str):
            raise UsageError(f"{address}: {name} must be a path in quotes, not {path!r}.")
        if not is_local(path) or os.path.isabs(os.path.expanduser(path)):
            return path
        shipped = name == "model" and path in shipped_models()
        return path if shipped else posixpath.join(posixpath.dirname(address), path)

    values |= {name: beside(name, values[name]) for name in PATHS if name in values}
    if "inputs" in values:
        inputs = values["inputs"] if isinstance(values["inputs"], list) else [values["inputs"]]
        values["inputs"] = [beside("inputs", path) for path in inputs]
    return values
