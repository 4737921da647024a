"""The whole command on 2,000 real frames, beside its peers, and where its time goes.

python benchmarks/rosettes.py FOLDER --plantcv PYTHON --deeplab PYTHON

Each PYTHON is an interpreter that has the peer: plantcv, or segmentation-models-pytorch.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
from harness import DATA, HEIGHT, WIDTH, archive, last_run, row, timed, timed_run

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import support

COUNT = 2000
PEER_COUNTS = {"plantcv": COUNT, "deeplab": 40}


def peer_seconds(python, name, images):
    """For all the frames. A slow peer is timed on some of them."""
    command = [python, Path(__file__).with_name("peers.py"), name, images, str(PEER_COUNTS[name])]
    return float(subprocess.check_output(command).split()[-1]) * COUNT / PEER_COUNTS[name]


def on_minio(images, folder):
    """Seconds, and the same without the server's share of the cores."""
    with support.minio("minio", folder, support.free_port()) as (server, environment):
        before = sum(server.cpu_times()[:2])
        seconds = timed_run(images, "s3://bucket/out", env=os.environ | environment).seconds
        return seconds, seconds - (sum(server.cpu_times()[:2]) - before) / os.cpu_count()


def trays_and_pots(folder):
    """Milliseconds a megapixel, on as many JPEG pixels of a real tray as of single pots."""
    tray, pixels = cv2.imread(str(DATA / "rosette/danforth/arabidopsis_tray.jpg")), HEIGHT * WIDTH
    height, width = tray.shape[0] - 12, tray.shape[1] - 12
    count = COUNT * pixels // (height * width)
    (folder / "trays").mkdir(parents=True)
    for y, x in (divmod(number, 12) for number in range(count)):
        cv2.imwrite(str(folder / f"trays/{y}-{x}.jpg"), tray[y : y + height, x : x + width])
    trays = timed_run(folder / "trays", folder / "a", "--grid", "4x5")
    pots = timed_run(archive(folder / "pots", range(COUNT), ".jpg"), folder / "b")
    for label, cost, total in (
        ("Trays", trays, count * height * width),
        ("Pots", pots, COUNT * pixels),
    ):
        row(
            label,
            f"{1e9 * cost.seconds / total:.1f} ms a megapixel",
            f"{cost.worker_megabytes:.0f} MB",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the frames are kept")
    for name in PEER_COUNTS:
        parser.add_argument(f"--{name}", metavar="PYTHON")
    options = parser.parse_args()
    images = archive(options.folder / "png", range(COUNT), ".png")
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        scratch = Path(name)
        ours, summary = timed_run(images, scratch / "two"), last_run(scratch / "two")

        def compare(label, seconds):
            row(label, f"{seconds:.1f} s", f"{seconds / ours.seconds:.2f}")

        compare(f"phenoscale ({summary['devices'][0]})", ours.seconds)
        for name in PEER_COUNTS:
            if python := getattr(options, name):
                compare(name, peer_seconds(python, name, images))
        call = f"import phenoscale as p; p.run('rosette', {str(images)!r}, out='{scratch}/python')"
        compare("from Python", timed(sys.executable, "-c", call).seconds)
        compare("one worker", timed_run(images, scratch / "one", "--workers", 1).seconds)
        compare("--no-pixels", timed_run(images, scratch / "bare", "--no-pixels").seconds)
        if shutil.which("minio"):
            whole, without_server = on_minio(images, scratch / "minio")
            compare("to MinIO", whole)
            compare("to MinIO, without the server's time", without_server)
        compare("one frame", timed_run(next(images.rglob("*.png")), scratch / "single").seconds)
        compare("import torch", timed(sys.executable, "-c", "import torch").seconds)
        trays_and_pots(scratch / "jpeg")
    row("Largest worker", f"{ours.worker_megabytes:.0f} MB")
    for step, seconds in summary["step_seconds"].items():
        row(step, f"{1000 * seconds / COUNT:.2f} ms a frame")


if __name__ == "__main__":
    main()
