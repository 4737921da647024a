"""A facility's night: 150,000 distinct JPEG frames with a pattern and a join, and the reruns.

python benchmarks/night.py FOLDER

FOLDER needs 20 GB, and keeps the frames for the next time.
"""

import argparse
import tempfile
from pathlib import Path

from harness import PATTERN, archive, last_run, row, timed_run

import phenoscale

NEW = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=150_000)
    options = parser.parse_args()
    count, tenth = options.images, options.images // 10
    small = archive(options.folder / f"jpeg-{tenth}", range(tenth), ".jpg")
    large = archive(options.folder / f"jpeg-{count}", range(count), ".jpg")
    extra = archive(options.folder / f"jpeg-{count}-more", range(count, count + NEW), ".jpg")
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        scratch = Path(name)
        plants = "".join(f"p{n:05d},line {n % 200},2026-02-20\n" for n in range(count // 30))
        (scratch / "plants.csv").write_text(f"plant,genotype,sowing_date\n{plants}")

        def measure(label, out, *inputs):
            settings = ("--pattern", PATTERN, "--metadata", scratch / "plants.csv", "--no-pixels")
            cost = timed_run(inputs[0], scratch / out, *inputs[1:], *settings)
            summary = last_run(scratch / out)
            steps = {n: summary["step_seconds"][n] for n in ("discover", "plan", "reduce")}
            row(
                label, summary["processed"], f"{cost.seconds:.1f} s",
                f"{summary['processed'] / cost.seconds:.1f} a second",
                f"driver {cost.driver_megabytes:.0f} MB", f"worker {cost.worker_megabytes:.0f} MB",
                *(f"{step} {seconds:.1f} s" for step, seconds in steps.items()),
            )  # fmt: skip

        measure("A tenth", "small", small)
        measure("All", "large", large)
        measure("Nothing new", "large", large)
        measure("Some new", "large", large, extra)
        measure("Those alone", "extra", extra)
        images = phenoscale.open(scratch / "large").table("images", ["content"])
        assert len(images["content"].unique()) == len(images) == count + NEW


if __name__ == "__main__":
    main()
