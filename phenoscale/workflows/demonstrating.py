"""`phenoscale demo`: simulated images through a real run."""

import math
from dataclasses import dataclass

import cv2

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.recipes import find_recipe
from phenoscale.schema.events import Listener
from phenoscale.simulate.tray import tray_scene
from phenoscale.store.results import Results
from phenoscale.workflows.configuration import Path
from phenoscale.workflows.running import run
from phenoscale.workflows.stores import export, overlays

RATES = {1: 0.12, 2: 0.16, 3: 0.2, 4: 0.14, 6: 0.18}
"""The relative growth rate in each pot of the demo's tray. The fifth stays empty."""


@dataclass(frozen=True)
class Demo:
    results: Results
    tables: list[str]
    overlays: str


def demo(recipe: str, out: Path, on_event: Listener = lambda event: None) -> Demo:
    find_recipe(recipe)
    store = f"{canonical(out)}/{recipe}"
    for day in range(12):
        name = f"{store}-images/A_2026-03-{day + 1:02d}.png"
        if not access.info(name):
            radii = {pot: 34 * math.exp(rate * day / 2) for pot, rate in RATES.items()}
            image, _ = tray_scene(2, (2, 3), radii, pitch=200, turn=2)
            access.write(name, cv2.imencode(".png", image[..., ::-1])[1].tobytes())
    results = run(
        recipe, f"{store}-images", out=store, grid="2x3", pattern="{tray}_{time:%Y-%m-%d}",
        um_per_px=300, on_event=on_event,
    )  # fmt: skip
    tables = {table: f"{store}-{table}.csv" for table in ("rosettes", "growth")}
    for table, file in tables.items():
        export(store, table, file)
    overlays(store, f"{store}-overlays", 12)
    return Demo(results, list(tables.values()), f"{store}-overlays")
