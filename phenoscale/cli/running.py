"""The commands that run a recipe."""

from typing import Annotated

import typer
from typer import Argument, Option

from phenoscale.cli.common import (
    Assignments,
    Classes,
    Config,
    Device,
    Dpi,
    Model,
    UmPerPx,
    Url,
    assigned,
    stated,
)
from phenoscale.schema.process import long_lived


def run(
    recipe: Annotated[
        str, Argument(metavar="RECIPE", help="The type of image: rosette, leaf, wood, shoot.")
    ],
    inputs: Annotated[
        list[str] | None, Argument(metavar="INPUT...", help="Files, folders, globs or URLs.")
    ] = None,
    out: Annotated[str | None, Option(metavar="URL", help="The store to create or add to.")] = None,
    config: Config = None,
    model: Model = None,
    masks: Annotated[str | None, Option(metavar="DIR", help="Measure these masks instead.")] = None,
    classes: Classes = None,
    grid: Annotated[str | None, Option(metavar="ROWSxCOLS|auto", help="Images are trays.")] = None,
    pattern: Annotated[
        str | None, Option(help="Fields in the path, as in '{plant}_{time:%Y-%m-%d}'.")
    ] = None,
    manifest: Annotated[str | None, Option(metavar="CSV", help="Images and their fields.")] = None,
    metadata: Annotated[str | None, Option(metavar="CSV", help="A table to join by plant.")] = None,
    date_order: Annotated[str | None, Option(metavar="dmy|mdy", help="For 03/04/2026.")] = None,
    timezone: Annotated[str | None, Option(metavar="ZONE", help="As in Europe/Berlin.")] = None,
    dpi: Dpi = None,
    um_per_px: UmPerPx = None,
    calibration: Annotated[
        str | None, Option(metavar="CSV", help="Shoots: the scale of each view and zoom.")
    ] = None,
    outer_year: Annotated[int | None, Option(help="Wood: the outermost ring's year.")] = None,
    pith: Annotated[
        str | None, Option(metavar="top|bottom|left|right", help="Wood: the pith's side.")
    ] = None,
    assignments: Assignments = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be done.")] = False,
    update: Annotated[bool, Option("--update", help="Bring the store to a new method.")] = False,
    drop_missing: Annotated[
        bool, Option("--drop-missing", help="With --update: fail images that are gone.")
    ] = False,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Try failed images again.")
    ] = False,
    no_pixels: Annotated[bool, Option("--no-pixels", help="Keep no copy of the images.")] = False,
    workers: Annotated[int | None, Option(help="Workers to start; default, one a core.")] = None,
    device: Device = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use this cluster.")] = None,
    gateway: Annotated[str | None, Option(metavar="URL", help="Use a Dask Gateway.")] = None,
    log: Annotated[
        str | None,
        Option(metavar="FILE", help="Append events as JSON lines; - is standard output."),
    ] = None,
) -> None:
    """Segment and measure the images that are new or changed."""
    with long_lived():
        from phenoscale.cli.progress import watching
        from phenoscale.workflows import running

    settings = assigned(assignments) | stated(
        model=model, masks=masks, classes=classes, dpi=dpi, um_per_px=um_per_px, dry_run=dry_run,
        update=update, drop_missing=drop_missing, retry_failed=retry_failed, no_pixels=no_pixels,
        workers=workers, device=device, scheduler=scheduler, gateway=gateway, grid=grid,
        pattern=pattern, manifest=manifest, metadata=metadata, date_order=date_order,
        timezone=timezone, outer_year=outer_year, pith=pith, calibration=calibration,
    )  # fmt: skip
    out = out or settings.get("out")
    settings.pop("out", None)
    with watching(log) as listener:
        results = running.run(recipe, inputs, out=out, config=config, on_event=listener, **settings)
    if results.summary and results.summary.failed and not results.summary.dry_run:
        raise typer.Exit(3)


def correct(
    url: Url,
    files: Annotated[
        list[str] | None, Argument(metavar="FILE...", help="Boundaries, as GeoJSON or a table.")
    ] = None,
    image: Annotated[
        str | None, Option(metavar="SOURCE", help="Their section, if the file does not say.")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Take the section's correction back.")] = False,
) -> None:
    """Give sections of wood your own boundaries, and recompute their tables."""
    from phenoscale.cli.progress import watching
    from phenoscale.workflows import correcting

    with watching(None) as listener:
        correcting.correct(url, files or (), image=image, undo=undo, on_event=listener)


def demo(
    recipe: Annotated[str | None, Argument(metavar="[RECIPE]", help="By default, all.")] = None,
    out: Annotated[str, Option(metavar="URL", help="Where everything goes.")] = "phenoscale-demo",
) -> None:
    """Simulate images, measure them and draw the results."""
    from phenoscale.cli.progress import watching
    from phenoscale.recipes import NAMES
    from phenoscale.workflows import demonstrating

    for name in [recipe] if recipe else NAMES:
        with watching(None) as listener:
            shown = demonstrating.demo(name, out, listener)
        typer.echo(f"Traits:   {', '.join(shown.tables)}\nOverlays: {shown.overlays}")
