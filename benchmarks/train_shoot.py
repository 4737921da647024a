"""Train one network of the shipped shoot model on simulated views.

python benchmarks/train_shoot.py coarse --minutes 40 --out shoot.safetensors

The other network is copied from --start, or is random without it. With --minutes 0, it only gives
a model the card in shoot_card.toml.
"""

from trainer import parse_options, train

from phenoscale.models import networks, shoot_task

if __name__ == "__main__":
    options = parse_options(__doc__, parts=list(shoot_task.ARCHITECTURE))
    train(
        options,
        lambda rng: shoot_task.batches(rng, options.part, (), 0, pool=120),
        shoot_task.LOSSES[options.part],
        task="shoot",
        network=networks.BUNDLE,
        architecture=shoot_task.ARCHITECTURE,
        classes=["background", "plant"],
    )
