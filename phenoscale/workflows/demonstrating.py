"""`phenoscale demo`: simulated images through a real run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.recipes import find_recipe
from phenoscale.schema.events import Listener
from phenoscale.simulate.scan.scene import render_scan
from phenoscale.simulate.shoot.view import tidy_view
from phenoscale.simulate.tray import tray_scene
from phenoscale.simulate.wood.section import render_section, stained
from phenoscale.simulate.wood.years import Kind
from phenoscale.store.results import Results
from phenoscale.workflows.configuration import Path
from phenoscale.workflows.exporting import export
from phenoscale.workflows.running import run
from phenoscale.workflows.stores import overlays

VIEWS = ("side0", "side90", "top")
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
    images, settings, names = DEMOS[recipe]
    for name, render in images.items():
        if not access.info(address := f"{store}-images/{name}.png"):
            access.write(address, cv2.imencode(".png", render()[..., ::-1])[1].tobytes())
    results = run(recipe, f"{store}-images", out=store, on_event=on_event, **settings)
    tables = {table: f"{store}-{table}.csv" for table in names}
    for table, file in tables.items():
        export(store, table, file)
    overlays(store, f"{store}-overlays", 12)
    return Demo(results, list(tables.values()), f"{store}-overlays")


def _tray(day: int) -> np.ndarray:
    radii = {pot: 34 * math.exp(rate * day / 2) for pot, rate in RATES.items()}
    return tray_scene(2, (2, 3), radii, pitch=200, turn=2)[0]


def _scan(seed: int, side: str) -> np.ndarray:
    """The top of a sample is its bottom, mirrored and darker."""
    image = render_scan(np.random.default_rng(seed), (1100, 1100), (1, 1)).image
    darker = np.rint(255 * (np.arange(256) / 255) ** 1.4).astype(np.uint8)
    return image if side == "bot" else darker[image[:, ::-1]]


def _core(kind: Kind) -> np.ndarray:
    rng = np.random.default_rng(1)
    section = render_section(rng, kind, (2400, 640), 1.6, ring_width=550, flawed=False)
    return stained(rng, section.stains, usual=True)


def _view(plant: int, day: int, view: str) -> np.ndarray:
    seed = 3 * plant + VIEWS.index(view)
    return tidy_view(seed, 0.3 * math.exp(0.06 * day), above=view == "top").image


DEMOS: dict[str, tuple[dict[str, Callable[[], np.ndarray]], dict[str, Any], tuple[str, ...]]] = {
    "rosette": (
        {f"A_2026-03-{day + 1:02d}": partial(_tray, day) for day in range(12)},
        {"grid": "2x3", "pattern": "{tray}_{time:%Y-%m-%d}", "um_per_px": 300},
        ("rosettes", "growth"),
    ),
    "leaf": (
        {f"tree{n}_{side}": partial(_scan, n, side) for n in (1, 2, 3) for side in ("top", "bot")},
        {"dpi": 300},
        ("leaves", "leaf_samples"),
    ),
    "wood": (
        {kind: partial(_core, kind) for kind in ("conifer", "beech", "ring-porous")},
        {"um_per_px": 1.6, "outer_year": 2026},
        ("rings", "vessels"),
    ),
    "shoot": (
        {
            f"p{plant}_2026-03-{day + 1:02d}_{view}": partial(_view, plant, day, view)
            for plant in (1, 2)
            for day in (0, 4, 8, 12)
            for view in VIEWS
        },
        {"pattern": "{plant}_{time:%Y-%m-%d}_{view}", "um_per_px": 900},
        ("views", "shoots"),
    ),
}
"""For each recipe: its images by name, its settings, and the tables to export."""
