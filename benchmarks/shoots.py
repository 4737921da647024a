"""The whole command on real 5-megapixel views, beside PlantCV, and the masks' IoU on maize.

python benchmarks/shoots.py FOLDER --plantcv PYTHON
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
from harness import DATA, last_run, row, timed_run

import phenoscale

COUNT, PEER_COUNT = 720, 120


def views(folder):
    """The four maize views and the two large Danforth ones, each shifted in many ways."""
    root = DATA / "shoot"
    paths = [*root.glob("maize/images/*"), *root.glob("danforth/images/*SV*")]
    paths += root.glob("danforth/snapshot_imgdir/snapshot57381/VIS*")
    folder.mkdir(parents=True, exist_ok=True)
    for kind, path in enumerate(sorted(paths)):
        image = cv2.imread(str(path))
        for shift in range(COUNT // len(paths)):
            if not (file := folder / f"{shift:03d}-{kind}.jpg").exists():
                cv2.imwrite(
                    str(file), np.roll(image, shift - 60, 1), [cv2.IMWRITE_JPEG_QUALITY, 92]
                )
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the views are kept")
    parser.add_argument("--plantcv", metavar="PYTHON", required=True)
    options = parser.parse_args()
    images, maize = views(options.folder / "views"), DATA / "shoot/maize"
    command = [
        options.plantcv,
        Path(__file__).with_name("peers.py"),
        "size",
        images,
        str(PEER_COUNT),
    ]
    peer = float(subprocess.check_output(command).split()[-1]) * COUNT / PEER_COUNT
    row("PlantCV", f"{peer:.1f} s")
    for segmenter in ("model", "hue"):
        with tempfile.TemporaryDirectory(dir=options.folder) as name:
            more = ("--no-pixels", "--set", f"segmenter={segmenter}")
            own, summary = (
                timed_run(images, f"{name}/out", *more, recipe="shoot"),
                last_run(f"{name}/out"),
            )
        scores = phenoscale.evaluate(
            "shoot", images=maize / "images", masks=maize / "masks", segmenter=segmenter
        )
        row(
            segmenter, f"{own.seconds:.1f} s", f"{peer / own.seconds:.2f} times",
            f"{own.worker_megabytes:.0f} MB", f"IoU {scores.foreground_iou:.3f}",
            f"{scores.mean_image_iou:.3f} over images", f"area {scores.area_bias:+.1%}",
        )  # fmt: skip
        row(*(f"{step} {1000 * s / COUNT:.1f} ms" for step, s in summary["step_seconds"].items()))


if __name__ == "__main__":
    main()
