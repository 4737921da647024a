"""What the timed benchmarks share: archives of real frames, and a stopwatch for whole commands."""

import contextlib
import os
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import cv2
import psutil

import phenoscale

DATA = Path(os.environ.get("PHENOSCALE_DATA", "../shared/data"))
HEIGHT, WIDTH, SHIFT = 526, 520, 70
PATTERN = "{time:%Y-%m-%d}/{plant}"


def real_frames():
    """The `latrobe` series and the `danforth` pots, with mirrored margins to shift within."""
    root = DATA / "rosette"
    frames = []
    for path in sorted([*root.glob("latrobe/images/*"), *root.glob("danforth/pots/*")]):
        image = cv2.imread(str(path))
        y, x = (
            (n + SHIFT - own + 1) // 2
            for n, own in zip((HEIGHT, WIDTH), image.shape[:2], strict=True)
        )
        frames.append(cv2.copyMakeBorder(image, y, y, x, x, cv2.BORDER_REFLECT))
    return frames


def archive(folder, numbers, suffix):
    """Write the frames that are not there yet. Each plant has a frame on each of 36 days."""
    frames = real_frames()
    for number in numbers:
        plant, day = divmod(number, len(frames))
        path = folder / str(date(2026, 3, 1) + timedelta(day)) / f"p{plant:05d}{suffix}"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            y, x = divmod(plant * 1997 % SHIFT**2, SHIFT)
            cv2.imwrite(str(path), frames[day][y : y + HEIGHT, x : x + WIDTH])
    return folder


class Timed(NamedTuple):
    seconds: float
    driver_megabytes: float
    worker_megabytes: float  # the largest process that the command started


def timed(*command, env=None):
    """Run a command to its end, and watch the memory of it and of what it starts."""
    start, peaks = time.perf_counter(), [0, 0]
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=env) as process:
        while True:
            with contextlib.suppress(psutil.TimeoutExpired):
                status = process.wait(0.5)
                break
            with contextlib.suppress(psutil.NoSuchProcess):
                peaks[0] = max(peaks[0], process.memory_info().rss)
                peaks[1] = max(peaks[1], 0, *(c.memory_info().rss for c in process.children()))
    assert status == 0, command
    return Timed(time.perf_counter() - start, *(peak / 1e6 for peak in peaks))


def timed_run(images, out, *more, env=None, recipe="rosette"):
    return timed(
        sys.executable, "-m", "phenoscale", "run", recipe, images, "--out", out, *more, env=env
    )


def last_run(store):
    return phenoscale.status(store)["last_run"]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
