"""Train the shipped rosette model on simulated scenes and the open photos, on one core.

python benchmarks/train_rosette.py --minutes 100 --out rosette.safetensors

With --minutes 0 and --start, it only gives a model the card in rosette_card.toml.
"""

from harness import DATA
from open_rosettes import photos_and_cutouts
from trainer import parse_options, train

from phenoscale.models import rosette_task
from phenoscale.schema.states import STATE_NAMES
from phenoscale.simulate.stream import SimulatedCrops, photo_crop

CROP, SIMULATED, REAL = 256, 5, (1, 0.3)


def batches(rng):
    photos, cutouts = photos_and_cutouts(DATA, rng)
    simulated = SimulatedCrops(rng, CROP, cutouts=cutouts, photos=photos)

    def batch():
        real = [photo_crop(rng, photos, CROP, strength) for strength in REAL]
        return rosette_task.collate(real + [simulated() for _ in range(SIMULATED)])

    return batch


if __name__ == "__main__":
    train(
        parse_options(__doc__),
        batches,
        rosette_task.loss,
        task="rosette",
        architecture=rosette_task.ARCHITECTURE,
        classes=list(STATE_NAMES),
    )
