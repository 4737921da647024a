"""Real, simulated and drawn sections of wood, for the wood tests and benchmarks."""

from functools import cache

import cv2
import numpy as np
from skimage.measure import find_contours
from support import rows

import phenoscale
from phenoscale.models import predictor
from phenoscale.models.modelfile import find_model
from phenoscale.recipes.wood import RECIPE
from phenoscale.recipes.wood.settings import WoodSettings
from phenoscale.schema.recipe import Frame
from phenoscale.simulate.camera import photograph
from phenoscale.simulate.wood.section import render_section, stained
from phenoscale.sources.drawings import read_drawings
from phenoscale.workflows.labelled import Example

PIXEL = 1.63
LAYERS = ("boundaries", "lumens", "rings", "tissue")


@cache
def networks(precision="fp32"):
    return predictor.load(find_model("wood", "wood"), "cpu", precision)


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def real(data):
    """The six conifer crops and ROXAS AI's strip, with their lumens and boundaries."""
    root, examples = data / "wood", []
    drawings = read_drawings(str(root / "conifer/boundaries.csv"))
    for path in sorted(root.glob("conifer/images/*")):
        truth = read(root / f"conifer/lumens/{path.stem}.png")[..., 0].clip(0, 1)
        lines = drawings[path.name].lines if path.name in drawings else []
        examples.append(Example(path.name, read(path), truth, 0.44, lines))
    stem = root / "roxas_ai/conifer_sample"
    truth = read(f"{stem}.cells.png")[..., 0].clip(0, 1)
    lines = read_drawings(f"{stem}.rings_table.txt")[None].lines
    return [*examples, Example("roxas_ai", read(f"{stem}.scan.jpg"), truth, 0.441, lines)]


@cache
def simulated(kind, seed, shape, pixel=PIXEL, hard=False, **options):
    """An image and its section. A `hard` one has tears, litter, and any stain and camera."""
    rng = np.random.default_rng(seed)
    section = render_section(rng, kind, shape, pixel, flawed=hard, **options)
    return photograph(
        rng, stained(rng, section.stains, usual=not hard), 0.4 if hard else 0.1
    ), section


def example(kind, seed, shape, **options):
    """With the true boundaries that have 200 µm in the wood, over 30 µm from the image's ends."""
    image, section = simulated(kind, seed, shape, **options)
    lines = []
    for limit in section.limits[1:-1]:
        line = max(find_contours(section.radial, limit), key=len, default=np.zeros((0, 2)))
        within = section.wood[tuple(np.rint(line).astype(int).T)]
        amid = np.abs(line[:, 0] - shape[0] / 2) < shape[0] / 2 - 30 / PIXEL
        if (within & amid).sum() * PIXEL > 200:
            lines.append((line[within][::4, ::-1] + 0.5).tolist())
    return Example(f"{kind}-{seed}", image, (section.lumens > 127).view(np.uint8), PIXEL, lines)


def measured(image, um_per_px=PIXEL, given=None, correction=None, own=None, **settings):
    """The frame, the rings and the vessels of one image, with no cluster."""
    frame = Frame(np.ascontiguousarray(image), given, um_per_px=um_per_px, correction=correction)
    method = WoodSettings(**settings)
    for stage in RECIPE.stages:
        stage.run([frame], method, {} if given is not None else own or networks())
        if frame.error:
            raise frame.error
    tables = RECIPE.merge.run(frame, method).rows
    return frame, tables.get("rings", []), tables["vessels"].to_pylist() if tables else []


def contents(url):
    """The rows and the layers of a wood store, in a form that can be compared."""
    results = phenoscale.open(url)
    done = [row["source"] for row in rows(results, "images") if row["status"] != "failed"]
    layers = {(s, name): results.layer(s, name).values.tobytes() for s in done for name in LAYERS}
    return rows(results, "rings"), rows(results, "vessels"), layers
