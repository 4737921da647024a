"""Simulated scans and comparisons that the leaf tests share."""

from functools import cache

import numpy as np
from support import rows

import phenoscale
from phenoscale.models import predictor
from phenoscale.models.modelfile import find_model
from phenoscale.recipes.leaf import RECIPE
from phenoscale.recipes.leaf.segmenting import LAYERS
from phenoscale.recipes.leaf.settings import LeafSettings
from phenoscale.schema.recipe import Frame
from phenoscale.simulate.scan.scene import render_scan


@cache
def networks(precision="fp32"):
    return predictor.load(find_model("leaf", "leaf"), "cpu", precision)


@cache
def scan(seed=1, shape=(700, 1300), grid=(1, 2)):
    return render_scan(np.random.default_rng(seed), shape, grid)


def measured(image, own=None, given=None, um_per_px=None, **settings):
    """The layers and the rows of one image, with no cluster."""
    frame, method = Frame(image, given, um_per_px=um_per_px), LeafSettings(**settings)
    RECIPE.stages[0].run([frame], method, networks() if own is None else own)
    if frame.error:
        raise frame.error
    return frame.layers, RECIPE.merge.run(frame, method).rows.get("leaves", [])


def contents(url):
    """The rows and the layers of a leaf store, in a form that can be compared."""
    results = phenoscale.open(url)
    done = [row["source"] for row in rows(results, "images") if row["status"] != "failed"]
    layers = {(s, name): results.layer(s, name).values.tobytes() for s in done for name in LAYERS}
    return rows(results, "leaves"), layers
