"""The wood model on the real conifers, under several settings, and on simulated sections.

python benchmarks/wood_accuracy.py [--model MODEL] [--paper]
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from harness import DATA, row

from phenoscale.models import predictor
from phenoscale.models.modelfile import find_model
from phenoscale.recipes.wood.settings import PRESETS, WoodSettings
from phenoscale.simulate.wood.years import KINDS
from phenoscale.workflows.labelled import Worst
from phenoscale.workflows.wood_scores import score_lumens, score_rings

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import sections

SETTINGS = {
    "default": {},
    "2 flips": {"flips": 2},
    "8 flips": {"flips": 8},
    "256 px tiles, 50% overlap": {"tile": 256, "overlap": 0.5},
}
COUNT = 12


def rings(label, examples, networks, **settings):
    start = time.process_time()
    own = score_rings(examples, WoodSettings(**settings), networks, Worst(None), [])
    row(
        label, own.found, own.missed, own.false, f"{own.centre_distance_um:.1f} µm",
        f"{own.mean_distance_um:.1f} µm, {own.mean_distance_px:.1f} px",
        f"{own.misassigned_per_ring or 0:.2f}", f"{time.process_time() - start:.1f} s",
    )  # fmt: skip


def lumens(label, examples, networks):
    own = score_lumens(examples, WoodSettings(), networks, Worst(None), [])
    row(label, f"{own.iou:.3f}", f"{own.area_bias:+.1%}", f"{own.count_bias:+.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="wood")
    parser.add_argument("--paper", action="store_true", help="also the paper's slow preset")
    options = parser.parse_args()
    networks, real = predictor.load(find_model(options.model, "wood"), "cpu"), sections.real(DATA)
    simulated = {
        kind: [
            sections.example(kind, 100 + seed, (3000, 900), ring_width=width, hard=True)
            for seed, width in enumerate(
                np.geomspace(450 if kind == "ring-porous" else 200, 1400, COUNT)
            )
        ]
        for kind in KINDS
    }
    row("Set", "Found", "Missed", "False", "Mean positions", "Along", "Misassigned", "CPU")
    for name, settings in SETTINGS.items():
        rings(f"Real, {name}", real, networks, **settings)
    if options.paper:
        rings("Real, the paper's preset", real, networks, **PRESETS["paper"])
    for kind, examples in simulated.items():
        rings(f"Simulated {kind}", examples, networks)
    for name, settings in list(SETTINGS.items())[:: 1 if options.paper else 9]:
        rings(
            f"All simulated, {name}",
            [e for own in simulated.values() for e in own],
            networks,
            **settings,
        )
    row("Set", "Lumen IoU", "Area", "Count")
    lumens("conifer", real[:-1], networks)
    lumens("roxas_ai", real[-1:], networks)
    lumens("Both", real, networks)
    for kind, examples in simulated.items():
        lumens(f"Simulated {kind}", examples, networks)


if __name__ == "__main__":
    main()
