"""Options that several commands share."""

import tomllib
from typing import Annotated, Any

from typer import Argument, Option

from phenoscale.schema.errors import UsageError

Url = Annotated[str, Argument(metavar="URL", help="The store: a folder, or an s3:// URL.")]
Config = Annotated[str | None, Option(metavar="FILE.toml", help="Read settings from a file.")]
Model = Annotated[str | None, Option(metavar="NAME|PATH", help="A shipped model, or your own.")]
Device = Annotated[str | None, Option(metavar="auto|cpu|cuda", help="Where the network runs.")]
Classes = Annotated[int | None, Option(help="Rosette leaf states to tell apart: 3, 2 or 1.")]
Dpi = Annotated[float | None, Option(help="The scale of these images.")]
UmPerPx = Annotated[float | None, Option(help="The same, in micrometres a pixel.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Any setting, as in --set 'scales=[0.75,1,1.25]'."),
]


def assigned(assignments: list[str] | None) -> dict[str, Any]:
    """Values are read as TOML; anything else is text."""
    values = {}
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set {assignment}: expected NAME=VALUE.")
        try:
            values[name.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[name.strip()] = text
    return values


def stated(**options: Any) -> dict[str, Any]:
    """The options that were typed. A flag that was left out must not override the TOML file."""
    return {
        name: value for name, value in options.items() if value is not None and value is not False
    }
