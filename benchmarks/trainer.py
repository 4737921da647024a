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
    return parser.parse_args()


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
        fit(
            network[options.part] if options.part else network,
            batches(np.random.default_rng(options.seed)),
            loss,
            seconds=options.minutes * 60,
            rate=options.rate,
            device=torch.device("cuda" if torch.cuda.is_available() else "cpu"),
            freeze_at=options.freeze,
            on_step=checkpoint,
        )
    options.out.write_bytes(networks.pack(network, description).content)
