"""How often the pots of simulated trays are numbered rightly, with a given and a counted grid.

python benchmarks/grids.py
"""

from collections import Counter

import numpy as np
from harness import row

from phenoscale.schema.errors import ImageError
from phenoscale.segment.grid_search import find_grid
from phenoscale.segment.parts import find_parts
from phenoscale.simulate.tray import tray_scene

SEEDS = range(1000, 1200)


def tray(seed):
    """2x2 to 5x7 pots, of which up to half are bare, off centre and a little turned."""
    rng = np.random.default_rng(seed)
    shape, pitch = tuple(rng.integers(2, (6, 8)).tolist()), int(rng.integers(70, 130))
    planted = np.flatnonzero(rng.random(np.prod(shape)) < rng.choice([1, 0.8, 0.5])) + 1
    radii = pitch * rng.uniform(0.1, 0.6) * rng.uniform(0.6, 1.1, len(planted))
    margins = (rng.uniform(0.05, 0.9, 4) * pitch + 20).astype(int).tolist()
    radii = dict(zip(planted.tolist(), radii, strict=True))
    image, truth = tray_scene(
        seed, shape, radii, pitch=pitch, margins=margins, turn=rng.normal(0, 3)
    )
    return image, truth, shape


def verdict(image, truth, shape, given):
    try:
        grid = find_grid(image, find_parts(truth > 0), shape if given else None)
    except ImageError:
        return "refused"
    positions = np.unique(truth)[1:]
    centres = [np.argwhere(truth == position).mean(0)[::-1] for position in positions]
    found = [grid.position(*np.rint(grid.places(centre))) for centre in centres]
    return "right" if (grid.rows, grid.cols) == shape and found == list(positions) else "wrong"


if __name__ == "__main__":
    verdicts = {True: Counter(), False: Counter()}
    for scene in map(tray, SEEDS):
        for given, counts in verdicts.items():
            counts[verdict(*scene, given)] += 1
    for given, counts in verdicts.items():
        row("given" if given else "auto", dict(counts))
