"""`phenoscale demo`: simulated images through a real run."""

from dataclasses import dataclass

import cv2

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.recipes import find_recipe
from phenoscale.schema.events import Listener
from phenoscale.simulate.scene import rosette_scene
from phenoscale.store.results import Results
from phenoscale.workflows.configuration import Path
from phenoscale.workflows.running import run
from phenoscale.workflows.stores import export, overlays


@dataclass(frozen=True)
class Demo:
    results: Results
    table: str
    overlays: str


def demo(recipe: str, out: Path, on_event: Listener = lambda event: None) -> Demo:
    find_recipe(recipe)
    store = f"{canonical(out)}/{recipe}"
    for number in range(12):
        image, _ = rosette_scene(number, radius=60 + 12 * number, stressed=number % 3 == 2)
        name = f"{store}-images/plant-{number + 1:02d}.png"
        if not access.info(name):
            access.write(name, cv2.imencode(".png", image[..., ::-1])[1].tobytes())
    results = run(recipe, f"{store}-images", out=store, um_per_px=200, on_event=on_event)
    export(store, "rosettes", f"{store}.csv")
    overlays(store, f"{store}-overlays", 12)
    return Demo(results, f"{store}.csv", f"{store}-overlays")
