"""`phenoscale.run`."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from phenoscale.engine.driver import Run
from phenoscale.recipes import find_recipe
from phenoscale.schema.errors import UsageError
from phenoscale.schema.events import Listener
from phenoscale.schema.recipe import Recipe
from phenoscale.store.manifest import Store
from phenoscale.store.results import Results
from phenoscale.workflows.configuration import Path, configure
from phenoscale.workflows.survey import join_and_scale, no_images, survey

if TYPE_CHECKING:
    from distributed import Client


def run(
    recipe: str | Recipe,
    inputs: Path | Sequence[Path] | None = None,
    *,
    out: Path | None = None,
    client: "Client | None" = None,
    config: Path | None = None,
    on_event: Listener = lambda event: None,
    **settings: Any,
) -> Results:
    """Measure the images in `inputs` that are new or changed, into the store at `out`.

    `settings` are those of docs/settings.md, and override the TOML file `config`. Images that fail
    raise nothing: see `summary.failed` on the result, and its `images` table.
    """
    recipe = find_recipe(recipe) if isinstance(recipe, str) else recipe
    given = configure(recipe, config, {**settings, "inputs": inputs or None, "out": out})
    options = given.options
    if not given.out:
        raise UsageError("Say where the results go, with --out.")
    if not (given.inputs or options.manifest or options.update):
        raise UsageError("Name the images: a file, folder, glob or URL.")
    if client is not None and (options.scheduler or options.gateway):
        raise UsageError("Give a client, or a scheduler or gateway, not both.")
    job = Run(recipe, Store(given.out), given.settings, options, client, on_event)

    start = time.monotonic()
    trays = job.chosen.settings.trays
    listing = survey(given.inputs, options, job.tally.notice, trays=trays)
    if options.metadata or recipe.cameras:
        job.recall_fields(listing.files)
    join = join_and_scale(listing, options, recipe, job.tally.notice, trays=trays)
    job.tally.spent("discover", start)
    if not listing.files and job.manifest is None:
        raise no_images(given.inputs)
    if given.inputs and not listing.files:
        job.tally.notice(str(no_images(given.inputs)))
    summary = job.execute(listing.files, join)
    on_event(summary)
    return Results(given.out, summary)
