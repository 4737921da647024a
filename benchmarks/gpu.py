"""Each recipe's whole command on a machine with a GPU, beside the same machine's CPU alone.

python benchmarks/gpu.py FOLDER [--frames 40000] [--workers 16]
"""

import argparse
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import wood
from harness import PATTERN, archive, last_run, row, timed_run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the images are kept")
    parser.add_argument("--frames", type=int, default=40_000)
    parser.add_argument("--workers", type=int, default=16)
    options = parser.parse_args()
    folder, workers = options.folder, options.workers
    with ProcessPoolExecutor(workers) as pool:
        shares = (range(first, options.frames, workers) for first in range(workers))
        jobs = [pool.submit(archive, folder / "frames", share, ".jpg") for share in shares]
        beech = wood.inputs(folder / "wood") / "beech.jpg"
        for job in jobs:
            job.result()
    (folder / "sections").mkdir(exist_ok=True)
    for number in range(4 * workers):
        shutil.copy2(beech, folder / f"sections/{number}.jpg")
    runs = {
        "rosette": (folder / "frames", "--pattern", PATTERN),
        "wood": (folder / "sections", "--um-per-px", wood.PIXEL),
    }
    for recipe, (images, *more) in runs.items():
        for device in ("cuda", "cpu"):
            with tempfile.TemporaryDirectory(dir=folder) as name:
                more_ = (*more, "--device", device, "--workers", workers)
                own = timed_run(images, f"{name}/out", *more_, recipe=recipe)
                summary = last_run(f"{name}/out")
            count, steps = summary["processed"], summary["step_seconds"]
            row(
                recipe,
                *summary["devices"],
                f"{count:,} in {own.seconds:.1f} s",
                f"{count / own.seconds:.1f} a second",
            )
            row(*(f"{step} {1000 * seconds / count:.2f} ms" for step, seconds in steps.items()))


if __name__ == "__main__":
    main()
