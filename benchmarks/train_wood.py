"""Train one network of the shipped wood model on simulated sections and half a stem.

python benchmarks/train_wood.py rings --minutes 8 --workers 10 --join 4 --out wood.safetensors

The other network is copied from --start, or is random without it. With --minutes 0, it only gives
a model the card in wood_card.toml.
"""

from harness import DATA
from open_wood import stem
from trainer import parse_options, train

from phenoscale.models import networks, wood_task
from phenoscale.schema.wood import RING_SCALE

if __name__ == "__main__":
    options = parse_options(__doc__, parts=list(wood_task.ARCHITECTURE))
    photos = [stem(DATA)] if options.part == "rings" else []
    train(
        options,
        lambda rng: wood_task.batches(rng, options.part, photos, 0.14, pool=200),
        wood_task.LOSSES[options.part],
        task="wood",
        network=networks.BUNDLE,
        architecture=wood_task.ARCHITECTURE,
        classes=["background", "lumen", "boundary"],
        um_per_px=RING_SCALE,
    )
