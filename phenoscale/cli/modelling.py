"""The commands that train and score models."""

import dataclasses
import json
from typing import Annotated

import typer
from typer import Argument, Option

from phenoscale.cli.common import (
    Assignments,
    Classes,
    Config,
    Device,
    Dpi,
    Json,
    Model,
    UmPerPx,
    assigned,
    stated,
)

Task = Annotated[
    str,
    Argument(
        metavar="TASK", help="What the model does: rosette, blade, veins, rings, lumens, shoot."
    ),
]
Images = Annotated[str, Option(metavar="DIR", help="The images.")]
MASKS = Option(
    metavar="DIR", help="Their masks, under the same relative paths; for rings also lines."
)


def train(
    task: Task,
    images: Images,
    masks: Annotated[str, MASKS],
    out: Annotated[str, Option(metavar="MODEL", help="The model file to write.")],
    minutes: Annotated[float, Option(help="How long to train.")] = 5,
    model: Model = None,
    device: Device = None,
    bits: Annotated[int | None, Option(min=9, max=16, help="The depth of 16-bit files.")] = None,
    partial: Annotated[
        bool, Option("--partial", help="The vein masks mark only some of the veins.")
    ] = False,
    um_per_px: Annotated[float | None, Option(help="Wood: the images' scale.")] = None,
) -> None:
    """Fine-tune a model on a few of your own masks."""
    from phenoscale.cli.progress import bar
    from phenoscale.workflows import training

    with bar() as progress:
        line = progress.add_task("training", total=1)
        trained = training.train(
            task, images=images, masks=masks, out=out, minutes=minutes, model=model,
            device=device or "auto", bits=bits, partial=partial, um_per_px=um_per_px,
            on_step=lambda share, loss: progress.update(
                line, completed=share,
                description=f"loss {loss:.3f}, {(1 - share) * minutes * 60:.0f} s left",
            ),
        )  # fmt: skip
    _mention(trained.left_out)
    typer.echo(f"Trained on {trained.images} images for {trained.steps:,} steps: {trained.model}")


def evaluate(
    task: Task,
    images: Images,
    masks: Annotated[str | None, MASKS] = None,
    model: Model = None,
    out: Annotated[
        str, Option(metavar="DIR", help="Where overlays of the worst images go.")
    ] = "phenoscale-evaluation",
    classes: Classes = None,
    tolerance: Annotated[float, Option(help="Leaves: pixels by which a mark may be off.")] = 3,
    calipers: Annotated[
        str | None, Option(metavar="CSV", help="Leaves: measurements to compare traits with.")
    ] = None,
    dpi: Dpi = None,
    um_per_px: UmPerPx = None,
    config: Config = None,
    assignments: Assignments = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Score a model against your masks."""
    from phenoscale.workflows import evaluating

    settings = assigned(assignments) | stated(
        model=model, classes=classes, device=device, dpi=dpi, um_per_px=um_per_px
    )
    scores = evaluating.evaluate(
        task,
        images=images,
        masks=masks,
        out=out,
        config=config,
        tolerance=tolerance,
        calipers=calipers,
        **settings,
    )
    if as_json:
        typer.echo(json.dumps(dataclasses.asdict(scores), indent=1))
        return
    _mention(scores.left_out)
    width = max([18, *map(len, scores.figures)]) + 2
    typer.echo(f"{'Images':{width}}{scores.images}")
    for label, value in scores.figures.items():
        form = "+.1%" if "bias" in label else ".4f" if value is None or value <= 1 else ",.1f"
        form = "," if isinstance(value, int) else form
        typer.echo(f"{label:{width}}{'undefined' if value is None else format(value, form)}")
    if scores.worst:
        typer.echo(f"The worst images (photo, your mask, the model's) are in {out}.")


def _mention(left_out: list[str]) -> None:
    if left_out:
        typer.echo(f"Left out {len(left_out):,} images, such as {left_out[0]}", err=True)
