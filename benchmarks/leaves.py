"""The leaf recipe's speed: on ordinary scans, against the paper's grower, and on large scans.

python benchmarks/leaves.py FOLDER
"""

import resource
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from harness import DATA, last_run, row, timed_run
from open_rosettes import read
from torch import nn

import phenoscale
from phenoscale.models import predictor
from phenoscale.models.devices import half_precision
from phenoscale.models.modelfile import find_model
from phenoscale.recipes import in_memory
from phenoscale.recipes.leaf import RECIPE
from phenoscale.recipes.leaf.settings import LeafSettings
from phenoscale.recipes.leaf.veins import find_veins
from phenoscale.schema.process import keep_freed_memory
from phenoscale.schema.recipe import Frame
from phenoscale.schema.scan import Box
from phenoscale.segment import growing

SIZE = (3510, 2550)


def scans():
    paths = [*DATA.glob("leaf/grapevine_scans/images/*"), *DATA.glob("leaf/ten_per_scan/*.JPG")]
    return [cv2.resize(read(path), SIZE, interpolation=cv2.INTER_CUBIC) for path in sorted(paths)]


def write(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image[..., ::-1])
    return path


def cpu_run(images, out, *more):
    """The CPU seconds of a command and of all that it starts, and its `Timed`."""

    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, timed = used(), timed_run(images, out, "--dpi", 300, *more, recipe="leaf")
    return used() - before, timed


def ordinary(folder, images):
    """The cost of a scan is the slope between 8 and 40 of them."""
    for number in range(40):
        write(folder / f"scans/{number // 8}/{number}.jpg", np.roll(images[number % 8], number, 1))
    cpu_run(folder / "scans/0/0.jpg", folder / "warm")  # Numba compiles once for an installation
    cold, timed = cpu_run(folder / "scans/0/0.jpg", folder / "one")
    row("one scan, from a cold start", f"{cold:.1f} CPU s", f"{timed.seconds:.1f} s")
    few, _ = cpu_run(folder / "scans/0", folder / "few", "--workers", 1)
    many, timed = cpu_run(folder / "scans", folder / "many", "--workers", 1)
    each = (many - few) / 32
    row("a scan, start-up aside", f"{each:.2f} CPU s", f"{timed.worker_megabytes:.0f} MB")
    row({step: round(s / 40, 3) for step, s in last_run(folder / "many")["step_seconds"].items()})
    _, both = cpu_run(folder / "scans", folder / "both")
    start = time.perf_counter()
    phenoscale.run("leaf", folder / "scans", out=folder / "python", dpi=300)
    walls = (timed.seconds, both.seconds, time.perf_counter() - start)
    row("40 scans: one worker, two, and two from Python", *(f"{s:.1f} s" for s in walls))
    return each, few - 8 * each


def large(folder, images, each, start_up):
    mosaic = np.vstack([np.hstack([images[(5 * y + x) % 8] for x in range(5)]) for y in range(2)])
    finer = cv2.resize(images[1], None, fx=10**0.5, fy=10**0.5, interpolation=cv2.INTER_CUBIC)
    for name, image in (("mosaic", mosaic), ("finer", finer)):
        path = write(folder / f"{name}.jpg", image)
        cpu, one = cpu_run(path, folder / f"{name}-1", "--workers", 1)
        _, two = cpu_run(path, folder / f"{name}-2", "--workers", 2)
        row(
            f"{name}, {image.size / 3e6:.0f} MP", f"{cpu - start_up:.1f} CPU s",
            f"{(cpu - start_up) / each:.1f} scans", f"{one.seconds:.1f} s",
            f"two: {two.seconds:.1f} s",
            f"{max(one.worker_megabytes, two.worker_megabytes):.0f} MB",
            f"{len(phenoscale.open(folder / f'{name}-1').table('leaves'))} leaves",
        )  # fmt: skip
        row(last_run(folder / f"{name}-1")["step_seconds"])


class PapersBlock(nn.Module):
    def __init__(self, inputs, width, pool):
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(n, width, 3, padding=1) for n in (inputs, width, width)
        )
        self.pool = nn.MaxPool2d(2) if pool else nn.Identity()

    def forward(self, x):
        x = nn.functional.leaky_relu_(self.layers[0](x))
        for layer in self.layers[1:]:
            x = x + nn.functional.leaky_relu_(layer(x))
        return self.pool(x)


def papers_tile_seconds():
    """Its grower on 128 px tiles, given every advantage that ours has, at its best batch size."""
    widths = (3, 32, 32, 32, 32, 64, 128)
    blocks = [PapersBlock(*widths[n : n + 2], pool=n < 5) for n in range(6)]
    dtype = half_precision(torch.device("cpu")) or torch.float32
    network = nn.Sequential(*blocks, nn.Conv2d(128, 18, 4)).to(
        dtype, memory_format=torch.channels_last
    )
    times = []
    with torch.inference_mode():
        for batch in (1, 4, 16):
            tiles = torch.rand(batch, 128, 128, 3).permute(0, 3, 1, 2).to(dtype)
            network(tiles)
            start = time.process_time()
            for _ in range(256 // batch):
                network(tiles)
            times.append((time.process_time() - start) / 256)
    return min(times)


def against_the_paper(images):
    """The paper runs its network for 10,000 seeds, and for each pixel that the frontier reaches."""
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    keep_freed_memory()
    networks, settings = predictor.load(find_model("leaf", "leaf"), "cpu"), LeafSettings()
    ours = tiles = 0
    for image in images:
        frame = Frame(image)
        RECIPE.stages[0].run([frame], settings, networks)
        boxes = [Box(*leaf["boxes"]["blade"]) for leaf in frame.notes["leaves"]]
        scan, tally, counts = in_memory.MemoryScan(frame, settings, networks), growing.tally, []
        growing.tally = lambda v, r, c=counts, t=tally: c.append(r[1:-1, 1:-1].sum()) or t(v, r)
        start = time.process_time()
        in_memory.run(lambda sheet, own=boxes: find_veins(sheet, own), [scan])
        ours += time.process_time() - start
        growing.tally, tiles = tally, tiles + int(sum(counts)) + 10_000
    tile, count = papers_tile_seconds(), len(images)
    row(
        f"growing: {ours / count:.2f} s a scan",
        f"{tiles / count:,.0f} tiles of {1000 * tile:.1f} ms",
        f"{tiles * tile / count:,.0f} s", f"{tiles * tile / ours:,.0f} times",
    )  # fmt: skip


if __name__ == "__main__":
    root, real = Path(sys.argv[1]), scans()
    large(root, real, *ordinary(root, real))
    against_the_paper(real)
