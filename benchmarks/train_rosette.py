"""Train the shipped rosette model on simulated scenes and the open photos, on one core.

python benchmarks/train_rosette.py --minutes 100 --out rosette.safetensors

With --minutes 0 and --start, it only gives a model the card in rosette_card.toml.
"""

import argparse
import tomllib
from pathlib import Path

import cv2
import numpy as np
import torch
from harness import DATA
from open_rosettes import photos_and_cutouts

from phenoscale.models import networks, rosette_task
from phenoscale.models.fitting import fit
from phenoscale.models.modelfile import Description, find_model
from phenoscale.models.unet import UNet
from phenoscale.schema.states import STATE_NAMES
from phenoscale.simulate.stream import SimulatedCrops, photo_crop

CROP, SIMULATED, REAL = 256, 5, (1, 0.3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--start", help="a model to carry on from")
    parser.add_argument("--rate", type=float, default=3e-3)
    parser.add_argument("--freeze", type=float, default=0.4, help="when to fix the normalisation")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    torch.manual_seed(options.seed)
    rng = np.random.default_rng(options.seed)

    photos, cutouts = photos_and_cutouts(DATA, rng)
    simulated = SimulatedCrops(rng, CROP, cutouts=cutouts, photos=photos)
    network = UNet(**rosette_task.ARCHITECTURE)
    if options.start:
        network = networks.build(find_model(options.start, "rosette"))
    description = Description(
        task="rosette",
        architecture=rosette_task.ARCHITECTURE,
        classes=list(STATE_NAMES),
        card=tomllib.loads(Path(__file__).with_name("rosette_card.toml").read_text("utf-8")),
    )
    losses, checkpoints = [], []

    def batch():
        real = [photo_crop(rng, photos, CROP, strength) for strength in REAL]
        return rosette_task.collate(real + [simulated() for _ in range(SIMULATED)])

    def checkpoint(share, loss):
        losses.append(loss)
        if share * 20 > len(checkpoints) + 1:
            checkpoints.append(share)
            options.out.write_bytes(networks.pack(network, description).content)
            print(f"{share:.0%}: step {len(losses)}, loss {np.mean(losses[-200:]):.4f}", flush=True)

    fit(
        network,
        batch,
        rosette_task.loss,
        seconds=options.minutes * 60,
        rate=options.rate,
        device=torch.device("cuda" if torch.cuda.is_available() else "cpu"),
        freeze_at=options.freeze,
        on_step=checkpoint,
    )
    options.out.write_bytes(networks.pack(network, description).content)


if __name__ == "__main__":
    main()
