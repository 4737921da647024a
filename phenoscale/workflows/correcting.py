"""`phenoscale.correct`."""

import json
import posixpath
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from phenoscale.engine.driver import Run
from phenoscale.engine.plan import FACTS
from phenoscale.files.urls import canonical
from phenoscale.recipes import find_recipe
from phenoscale.schema.errors import RunError, UsageError
from phenoscale.schema.events import Listener
from phenoscale.schema.options import Options
from phenoscale.segment.drawn import from_drawing
from phenoscale.sources.drawings import read_drawings
from phenoscale.sources.pairing import find_named
from phenoscale.store import facts
from phenoscale.store.catalog import Catalog
from phenoscale.store.records import Entry
from phenoscale.store.results import Results
from phenoscale.workflows.configuration import Path, as_list

if TYPE_CHECKING:
    from distributed import Client


def correct(
    url: Path,
    files: Path | Sequence[Path] = (),
    *,
    image: Path | None = None,
    undo: bool = False,
    client: "Client | None" = None,
    on_event: Listener = lambda event: None,
) -> Results:
    """Replace sections' boundaries with those in the files, and recompute their tables.

    `image` says which section, where a file does not. `undo` takes that section's correction back.
    """
    store = Results(url).store
    manifest = store.manifest()
    recipe, addresses = find_recipe(manifest.recipe), [canonical(file) for file in as_list(files)]
    if not recipe.depends_on("correction"):
        raise UsageError(f"{store.url} holds {recipe.name} results. Only wood can be corrected.")
    if undo == bool(addresses):
        raise UsageError("Name the files with the corrected boundaries, or give --undo alone.")
    entries = {
        e.source: e for e in Catalog(store, manifest) if e.status == "ok" or (undo and e.content)
    }
    corrected: dict[str, Any] = {}
    if undo:
        corrected[_section(entries, image, None, "--undo").source] = None
    for address in addresses:
        drawings = read_drawings(address)
        if len(drawings) > 1 and (added := drawings.pop(None, None)):  # QuPath's new objects
            if len(drawings) > 1:
                raise UsageError(
                    f"{address} holds several images, and objects that name none. Export and "
                    "correct one file for each image."
                )
            (own,) = drawings.values()
            own.lines, own.missing = own.lines + added.lines, own.missing + added.missing
            own.pith = added.pith or own.pith
        for named, drawing in drawings.items():
            entry = _section(entries, image, named, address)
            if entry.source in corrected:
                raise UsageError(f"{entry.source} is corrected twice. Give it one file.")
            corrected[entry.source] = _checked(asdict(drawing), entry, address)

    # Nothing is read from `masks`, and without `pixels` a store that has none is not redone.
    options = Options(pixels=False, masks=None if manifest.method.model else store.url)
    job = Run(recipe, store, {}, options, client, on_event)
    by_content = {entries[source].content or "": own for source, own in corrected.items()}
    on_event(summary := job.execute({}, None, by_content))
    results, wanted = Results(url, summary), store.manifest().corrections
    for source in (source for source in corrected if entries[source].status == "ok"):
        entry = results.entry(source)
        if (
            json.loads(entry.notes).get(FACTS, {}).get("correction")
            != wanted[entries[source].content or ""]
        ):
            why = entry.reason or "its file is gone or has changed, and no copy is stored."
            raise RunError(f"The correction of {source} is kept, but was not applied: {why}")
    return results


def _section(entries: dict[str, Entry], image: Path | None, named: str | None, file: str) -> Entry:
    """The one that the caller names, or the file does, or that is alone in the store."""
    names = [canonical(image), str(image)] if image else [named or posixpath.basename(file)]
    relatives = {source: entry.relative for source, entry in entries.items()}
    found = next(filter(None, (find_named(name, relatives) for name in names)), [])
    if len(found := found or ([] if image or named else list(entries))) != 1:
        raise UsageError(
            f"{file}: {image or named or 'it'} fits {len(found)} of the store's sections. Say "
            "which one it is for with --image, as the source column has it."
        )
    return entries[found[0]]


def _checked(drawing: dict[str, Any], entry: Entry, address: str) -> dict[str, Any]:
    pixel = facts.image_facts(entry)["um_per_px"]
    try:
        from_drawing(drawing, complex(entry.width or 0, entry.height or 0) * pixel, pixel)
    except ValueError as error:
        raise UsageError(f"{address}: {error}") from None
    return drawing
