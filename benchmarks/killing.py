"""Kill a run, or part of it, at seeded moments, and compare the outcome with an undisturbed run's.

python benchmarks/killing.py --kills 54
"""

import argparse
import contextlib
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import support

VICTIMS = ("worker", "scheduler", "run")
MOMENTS = ("batches", "reduce")


def command(root, out, *more):
    """Given masks keep the workers quick to start, so that most kills land in the engine's work."""
    return [
        *(*support.COMMAND, "run", "rosette", root / "images", "--masks", root / "masks"),
        *("--out", out, "--pattern", "{plant}_{time:%Y-%m-%d}", "--set", "batch_size=4", *more),
    ]


def prepare(root, plants=8, days=12):
    """Write the images, and return the contents of an undisturbed run's store."""
    for number in range(plants * days):
        name = f"p{number % plants}_2026-03-{number // plants + 1:02d}.png"
        for folder, array in zip(("images", "masks"), support.plant(number % 7), strict=True):
            support.save(root / folder / name, array[number // 7 :])
    assert support.cli(*command(root, root / "clean")[3:]).returncode == 0
    return support.contents(root / "clean")


def workers_below(process):
    family = process.children(recursive=True)
    return [member for member in family if "--multiprocessing-fork" in member.cmdline()]


def kill_once(root, victim, moment, seed):
    """Returns whether the kill landed while the run was at work, and the store after a rerun."""
    rng, out, log = random.Random(seed), root / "out", root / "log"
    shutil.rmtree(out, ignore_errors=True)
    log.unlink(missing_ok=True)
    total = len(list((root / "images").iterdir()))
    wanted = total if moment == "reduce" else rng.randrange(1, total * 3 // 4)
    with contextlib.ExitStack() as stack:
        more = ["--log", log]
        if victim == "scheduler":
            port = support.free_port()
            scheduler = stack.enter_context(support.scheduler(port))
            stack.enter_context(support.worker(port))
            more += ["--scheduler", f"tcp://127.0.0.1:{port}"]
        run = stack.enter_context(support.started(*command(root, out, *more)))
        support.wait_for(
            lambda: sum(e["images"] for e in support.events(log, "committed")) >= wanted
        )
        time.sleep(rng.uniform(0, 0.3 if moment == "reduce" else 0.05))
        family, landed = run.children(recursive=True), not support.events(log, "summary")
        with contextlib.suppress(psutil.NoSuchProcess, IndexError):
            if victim == "worker":
                rng.choice(workers_below(run)).kill()
            else:
                (scheduler if victim == "scheduler" else run).kill()
        status = run.wait(90)
        assert status == {"worker": 0, "scheduler": 1, "run": -9}[victim] or moment == "reduce"
        support.wait_for(lambda: not any(map(support.alive, family)), 20)
    for table in ("images", "rosettes"):  # a plain reader never meets a duplicate or half a file
        if list(out.glob(f"tables/{table}/*/*.parquet")):
            sources = pq.read_table(out / "tables" / table)["source"].to_pylist()
            assert len(sources) == len(set(sources))
    if status:
        again = support.cli(*command(root, out)[3:])
        assert again.returncode == 0, again.stderr
    return landed, support.contents(out)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=54)
    kills, landed, seed = parser.parse_args().kills, Counter(), 0
    with tempfile.TemporaryDirectory() as folder:
        expected = prepare(Path(folder))
        while landed.total() < kills:
            victim, moment = VICTIMS[seed % 3], MOMENTS[seed // 3 % 2]
            hit, found = kill_once(Path(folder), victim, moment, seed)
            assert found == expected, (victim, moment, seed)
            landed[victim, moment] += hit
            seed += 1
    print(
        f"{landed.total()} kills, each with the undisturbed run's tables and masks: {dict(landed)}"
    )


if __name__ == "__main__":
    main()
