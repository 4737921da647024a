"""The commands that read or look after a store."""

import json
from typing import Annotated

import typer
from typer import Argument, Option

from phenoscale.cli.common import Json, Url


def status(url: Url, as_json: Json = False) -> None:
    """Say what a store holds, and how its last run went."""
    from phenoscale.workflows import stores

    state = stores.status(url)
    if as_json:
        typer.echo(json.dumps(state, indent=1))
        return
    method, last = state["method"], state["last_run"]
    counts = ", ".join(f"{count:,} {name}" for name, count in state["counts"].items())
    lines = {
        "Store": f"{state['store']} ({state['recipe']}, format {state['format']})",
        "Images": f"{state['images']:,}: {counts}",
        "Model": method["model"] or "none: the masks were given",
        "Settings": ", ".join(f"{n}={json.dumps(v)}" for n, v in method["settings"].items()),
        "Last run": last
        and f"{last['started']}, {last['processed']:,} processed: {last['outcome']}",
        "Writer": state["writer"],
        "Tables": not state["tables_current"] and "behind; they catch up when a run finishes",
        "Repairs": state["repairs_requested"] and "the next run redoes what `verify` found broken",
    }
    for label, text in lines.items():
        if text:
            typer.echo(f"{label + ':':10}{text}")


def export(
    url: Url,
    table: Annotated[str, Argument(metavar="TABLE", help="Such as rosettes, images or traits.")],
    to: Annotated[
        str,
        Option(metavar="FILE", help="A .csv or .parquet file; for rings also .rwl or .geojson."),
    ],
) -> None:
    """Write a table as one file."""
    from phenoscale.workflows import exporting

    count = exporting.export(url, table, to, lambda text: typer.echo(text, err=True))
    what = "boundaries" if to.lower().endswith(".geojson") else "rows"
    typer.echo(f"Wrote {count:,} {what} to {to}.")


def overlays(
    url: Url,
    to: Annotated[str, Option(metavar="DIR", help="The folder for the pictures.")],
    count: Annotated[int, Option(min=1, help="How many images to draw.")] = 50,
) -> None:
    """Draw the masks on an even sample of the images."""
    from phenoscale.workflows import stores

    typer.echo(f"Wrote {len(stores.overlays(url, to, count)):,} overlays to {to}.")


def verify(url: Url) -> None:
    """Check a store against its records. The next run redoes what is broken."""
    from phenoscale.workflows import stores

    verdict = stores.verify(url)
    for name in verdict.broken:
        typer.echo(f"Missing or damaged: {name}")
    typer.echo(f"Checked {verdict.checked:,} files and arrays: {len(verdict.broken):,} broken.")
    if verdict.broken:
        typer.echo("The next run on this store redoes them.")
        raise typer.Exit(1)


def prune(
    url: Url,
    pixels: Annotated[
        bool, Option("--pixels", help="Also drop stored pixels where the source file still exists.")
    ] = False,
) -> None:
    """Delete the files that no record uses."""
    from phenoscale.workflows import stores

    pruned = stores.prune(url, pixels=pixels)
    if pixels:
        typer.echo(f"Dropped the pixels of {pruned.images_without_pixels:,} images.")
    typer.echo(f"Deleted {pruned.files:,} files, {pruned.bytes / 1e6:,.1f} MB.")
