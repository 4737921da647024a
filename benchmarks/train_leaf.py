"""Train one network of the shipped leaf model on simulated scans and the open images, on one core.

python benchmarks/train_leaf.py veins --minutes 40 --start leaf.safetensors --out leaf.safetensors

The other networks are copied from --start, or are random without it. With --minutes 0, it only
gives a model the card in leaf_card.toml.
"""

from functools import partial

from harness import DATA
from open_leaves import photos_and_cutouts
from trainer import parse_options, train

from phenoscale.models import leaf_task, networks
from phenoscale.simulate.scan.scene import ScanCrops

REAL = {"blade": 0.2, "tracer": 0.2, "veins": 0.22}


def batches(name, rng):
    photos, cutouts = photos_and_cutouts(DATA, name)
    simulated = ScanCrops(rng, leaf_task.CROPS[name], cutouts=cutouts, pool=500)
    return leaf_task.Batches(rng, name, photos, REAL[name], 1, simulated)


if __name__ == "__main__":
    options = parse_options(__doc__, parts=list(leaf_task.ARCHITECTURE))
    train(
        options,
        partial(batches, options.part),
        leaf_task.LOSSES[options.part],
        task="leaf",
        network=networks.BUNDLE,
        architecture=leaf_task.ARCHITECTURE,
        classes=["background", "blade", "vein", "petiole"],
    )
