"""What the scripts that train the shipped models share: options, checkpoints and the card."""

import argparse
import tomllib
from pathlib import Path

import cv2
import numpy as np
import torch

from phenoscale.models import networks
from phenoscale.models.fitting import fit
from phenoscale.models.modelfile import Description, find_model


def parse_options(description, parts=None):
    parser = argparse.ArgumentParser(description=description)
    parser.set_defaults(part=None)
    if parts:
        parser.add_argument("part", choices=parts, help="the network to train")
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--start", help="a model to carry on from")
    parser.add_argument("--rate", type=float, default=3e-3)
    parser.add_argument("--freeze", type=float, default=0.4, help="when to fix the normalisation")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=0, help="processes that make the batches")
    parser.add_argument("--join", type=int, default=1, help="batches that make up one step")
    return parser.parse_args()


class Supply(torch.utils.data.IterableDataset):
    def __init__(self, batches, options):
        self.batches, self.options = batches, options

    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        make = self.batches(np.random.default_rng([self.options.seed, worker.id if worker else 0]))
        while True:
            several = [make() for _ in range(self.options.join)]
            yield [torch.cat(column) for column in zip(*several, strict=True)]


def train(options, batches, loss, **described):
    """`batches` takes a random generator, and returns the function that makes each batch."""
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    torch.manual_seed(options.seed)
    card = Path(__file__).with_name(f"{described['task']}_card.toml")
    description = Description(card=tomllib.loads(card.read_text("utf-8")), **described)
    network = networks.create(description.network, description.architecture)
    if options.start:
        network = networks.build(find_model(options.start, description.task))
    losses, checkpoints = [], []

    def checkpoint(share, loss):
        losses.append(loss)
        if share * 20 > len(checkpoints) + 1:
            checkpoints.append(share)
            options.out.write_bytes(networks.pack(network, description).content)
            print(f"{share:.0%}: step {len(losses)}, loss {np.mean(losses[-200:]):.4f}", flush=True)

    if options.minutes:
        gpu = torch.backends.cudnn.benchmark = torch.cuda.is_available()
        loader = torch.utils.data.DataLoader(
            Supply(batches, options),
            batch_size=None,
            num_workers=options.workers,
            pin_memory=gpu,
            in_order=False,
        )
        fit(
            network[options.part] if options.part else network,
            iter(loader).__next__,
            loss,
            seconds=options.minutes * 60,
            rate=options.rate,
            device=torch.device("cuda" if gpu else "cpu"),
            freeze_at=options.freeze,
            on_step=checkpoint,
        )
    options.out.write_bytes(networks.pack(network, description).content)
