"""Looking after a store: status, overlays, verify and prune."""

import json
import posixpath
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.sources.discover import look_up
from phenoscale.store import lease, upkeep
from phenoscale.store.catalog import Catalog
from phenoscale.store.pyramids import is_pyramid
from phenoscale.store.records import PIXELS, Entry
from phenoscale.store.results import Results
from phenoscale.workflows.configuration import Path


def status(url: Path) -> dict[str, Any]:
    """What is in a store, who is writing to it, and how its last run went."""
    store = Results(url).store
    manifest = store.manifest()
    catalog = Catalog(store, manifest)
    counts = Counter(dict.fromkeys(("ok", "empty", "failed", "skipped"), 0))
    for table in catalog.scan():
        counts.update(table["status"].to_pylist())
    _, holder = lease.current(store)
    runs = store.names("runs")
    waiting = catalog.pending["pixels_dropped"].to_pylist().count(False)
    return {
        "store": store.url,
        "format": manifest.format,
        "recipe": manifest.recipe,
        "method": manifest.method.model_dump(),
        "images": counts.total(),
        "counts": dict(counts),
        "not_in_tables": waiting,
        "tables_current": not (waiting or manifest.journal),
        "repairs_requested": bool(upkeep.repair_requests(store)),
        "writer": str(holder) if holder else None,
        "last_run": json.loads(store.read(f"runs/{runs[-1]}")) if runs else None,
    }


def overlays(url: Path, to: Path, count: int = 50) -> list[str]:
    """Draw the masks on an even sample of a store's images, and return the files written."""
    from phenoscale.report.overlay import draw_layers, to_jpeg
    from phenoscale.sources.decode import decode
    from phenoscale.store.arrays import read_array

    store, folder = Results(url).store, canonical(to)
    manifest = store.manifest()
    catalog = Catalog(store, manifest)
    total = sum(1 for entry in catalog if entry.slots)
    picks = set(np.linspace(0, total - 1, min(count, total)).round().tolist())
    written: list[str] = []
    for number, entry in enumerate(entry for entry in catalog if entry.slots):
        if number not in picks:
            continue
        level = _fitting_level(entry)
        if PIXELS in entry.slots:
            pixels = read_array(store, entry, PIXELS, level)
        elif _is_unchanged(entry) and not level:
            pixels = decode(access.read(entry.source), bits=manifest.method.settings["bits"]).pixels
        else:
            continue
        layers = {n: read_array(store, entry, n, level) for n in entry.slots if n != PIXELS}
        written.append(f"{folder}/{len(written) + 1:03d}-{posixpath.basename(entry.source)}.jpg")
        access.write(written[-1], to_jpeg(pixels, draw_layers(pixels, layers)))
    return written


def _fitting_level(entry: Entry) -> int:
    """A large scan is drawn from the first level that has under 64 megapixels and fits a JPEG."""
    height, width, level = entry.height or 0, entry.width or 0, 0
    while height * width > 64e6 * 4**level or max(height, 2 * width) > 65_000 * 2**level:
        level += 1
    return level if any(map(is_pyramid, entry.slots.values())) else 0


def verify(url: Path) -> upkeep.Verdict:
    """Check a store against its records. What is broken is noted, for the next run to redo."""
    store = Results(url).store
    verdict = upkeep.verify(store)
    if verdict.broken:
        upkeep.request_repair(store, verdict.broken)
    return verdict


@dataclass(frozen=True)
class Pruned:
    files: int
    bytes: int
    images_without_pixels: int


def prune(url: Path, *, pixels: bool = False) -> Pruned:
    """Delete what no record uses; with `pixels`, also copies of images whose file still exists."""
    with lease.hold(Results(url).store) as held:
        dropped = upkeep.drop_pixels(held, _is_unchanged) if pixels else 0
        return Pruned(*upkeep.prune(held), dropped)


def _is_unchanged(entry: Entry) -> bool:
    found = look_up(entry.source)
    return found is not None and entry.stamp is not None and found.stamp == entry.stamp
