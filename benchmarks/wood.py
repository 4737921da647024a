"""The wood recipe's cost on a section of the paper's size, beside UNETR, and on a gigapixel.

python benchmarks/wood.py FOLDER [--unetr] [--gigapixel]

--unetr needs monai and einops.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pyvips
from harness import last_run, row, timed_run

from phenoscale.simulate.camera import photograph
from phenoscale.simulate.wood.section import render_section, stained

HEIGHT, WIDTH, PIXEL = 23975, 1468, 1.63
TILE, STEP, SAMPLE = 256, 192, 12


def inputs(folder, gigapixel=False):
    """Simulated sections. The gigapixel is 29 of the beech side by side, every other mirrored."""
    folder.mkdir(parents=True, exist_ok=True)
    for kind in ("beech", "conifer"):
        if not (folder / f"{kind}.jpg").exists():
            rng = np.random.default_rng(7)
            own = render_section(rng, kind, (HEIGHT, WIDTH), PIXEL, ring_width=1100, flawed=False)
            image = photograph(rng, stained(rng, own.stains, usual=True), 0.1)[..., ::-1]
            cv2.imwrite(str(folder / f"{kind}.jpg"), image)
            cv2.imwrite(str(folder / f"small-{kind}.jpg"), image[:640, :320])
    if gigapixel and not (folder / "giga.tif").exists():
        beech = pyvips.Image.new_from_file(str(folder / "beech.jpg")).copy_memory()
        whole = pyvips.Image.arrayjoin([beech, beech.fliphor()] * 14 + [beech])
        whole.tiffsave(str(folder / "giga.tif"), tile=True, compression="jpeg", Q=90, bigtiff=True)
    return folder


def cost(image, *options):
    """The whole command: its CPU seconds, its times and memory, and its summary."""
    with tempfile.TemporaryDirectory(dir=image.parent) as name:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        own = timed_run(image, f"{name}/out", "--um-per-px", PIXEL, *options, recipe="wood")
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return cpu, own, last_run(f"{name}/out")


def unetr_seconds():
    """The paper's network on one core, for the section's tiles at 25% overlap."""
    import torch
    from monai.networks.nets import UNETR

    torch.set_num_threads(1)
    network, times = UNETR(3, 2, (TILE, TILE), spatial_dims=2).eval(), []
    with torch.inference_mode():
        for batch in (1, 1, 4):
            start = time.process_time()
            for _ in range(SAMPLE // batch):
                network(torch.rand(batch, 3, TILE, TILE))
            times.append((time.process_time() - start) / SAMPLE)
    return min(times) * np.prod([-(-(side - TILE) // STEP) + 1 for side in (HEIGHT, WIDTH)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the images are kept")
    parser.add_argument("--unetr", action="store_true")
    parser.add_argument("--gigapixel", action="store_true")
    options = parser.parse_args()
    folder = inputs(options.folder, options.gigapixel)
    start_up = min(cost(folder / "small-beech.jpg", "--workers", 1)[0] for _ in range(2))
    row("Start-up, with a small crop", f"{start_up:.1f} CPU s")
    costs = {}
    for kind in ("conifer", "beech"):
        cpu, own, summary = cost(folder / f"{kind}.jpg", "--workers", 1)
        costs[kind] = cpu - start_up
        row(
            kind,
            f"{costs[kind]:.1f} CPU s",
            f"{own.seconds:.1f} s",
            f"{own.worker_megabytes:.0f} MB",
        )
    print(summary["step_seconds"], file=sys.stderr)
    if options.unetr:
        peer = unetr_seconds()
        row("UNETR", f"{peer:.0f} CPU s", f"{peer / costs['beech']:.0f} times")
    for workers in (1, 2) if options.gigapixel else ():
        cpu, own, summary = cost(folder / "giga.tif", "--workers", workers)
        row(
            f"1.02 gigapixels, {workers} workers", f"{own.seconds:.0f} s", f"{cpu:.0f} CPU s",
            f"{(cpu - start_up) / 29 / costs['beech']:.2f} times the section's cost a pixel",
            f"{own.worker_megabytes:.0f} MB a worker", f"{own.driver_megabytes:.0f} MB driver",
        )  # fmt: skip
        print(summary["step_seconds"], file=sys.stderr)


if __name__ == "__main__":
    main()
