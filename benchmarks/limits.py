"""The parts that do not spread over workers: planning against a large store, and the scheduler.

python benchmarks/limits.py
"""

import json
import tempfile
import time

import psutil
from distributed import Client, LocalCluster
from harness import row

from phenoscale.engine.plan import Job, Planner
from phenoscale.engine.pool import Pool
from phenoscale.files import access
from phenoscale.schema.options import Options
from phenoscale.schema.recipe import Recipe
from phenoscale.sources.discover import Found
from phenoscale.store import records
from phenoscale.store.catalog import Catalog
from phenoscale.store.manifest import Manifest, Method, Part, Store, fresh_name

KEYS = "0123456789ab/0123456789ab/0123456789ab"
NIGHT = 150_000


def found(number):
    relative = f"night-{number // NIGHT}/plant-{number % NIGHT:06d}.jpg"
    size = 50_000 + number * 7919 % 30_000
    return Found(f"/archive/{relative}", relative, size, f"{size}:{number}")


def entry(number):
    file, checksum = found(number), access.digest(str(number // 64).encode())
    slots = {
        "classes": [f"arrays/000001/{checksum[:16]}-classes.zarr", number % 64, checksum, "u1"]
    }
    return records.Entry(
        file.source, file.relative, file.size, file.stamp, keys=KEYS, status="ok", height=526,
        width=520, content=access.digest(file.source.encode()), arrays=json.dumps(slots),
        record=f"commits/000001/{checksum[:16]}.parquet", position=number % 64,
    )  # fmt: skip


def grow(store, manifest, count):
    """Add synthetic entries to the index until it has `count`."""
    for start in range(sum(p.images for p in manifest.parts.values()), count, Recipe.part_images):
        entries = [entry(number) for number in range(start, min(start + Recipe.part_images, count))]
        content, name = records.to_parquet(records.to_table(entries)), fresh_name("index", 1)
        store.write(name, content)
        manifest.parts[len(manifest.parts)] = Part(
            date="unknown", index=name, checksum=access.digest(content), images=len(entries),
            fields=[], layout="",
        )  # fmt: skip


def planning():
    manifest = Manifest(recipe="rosette", method=Method(settings={}, model=None, versions={}))
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        for committed in (NIGHT, 10 * NIGHT):
            grow(store, manifest, committed)
            for label, first in (("one new night", committed), ("everything and a new night", 0)):
                files = {f.source: f for f in map(found, range(first, committed + NIGHT))}
                planner = Planner(Catalog(store, manifest), KEYS, Options(pixels=False), set())
                start = time.perf_counter()
                planner.compare(files)
                seconds = time.perf_counter() - start
                assert len(planner.plan.jobs) == NIGHT
                row(
                    f"{committed:,} committed", f"{len(files):,} listed: {label}",
                    f"{seconds:.1f} s", f"{1e6 * seconds / len(files):.0f} µs a listed file",
                )  # fmt: skip


def scheduling(batches=1500):
    """This process holds the scheduler and the driver. The tasks do nothing."""
    jobs = [
        Job(records.Entry(f.source, f.relative, f.size, f.stamp)) for f in map(found, range(64))
    ]
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(1, threads_per_worker=8, **loopback) as cluster, Client(cluster) as client:
        pool, process = Pool(Options(), client, lambda event: None), psutil.Process()
        pool.start(batches)
        before = sum(process.cpu_times()[:2])
        for _ in pool.map(lambda actor, context, jobs: len(jobs), None, [jobs] * batches):
            pass
        spent = sum(process.cpu_times()[:2]) - before
    row("Scheduler and driver", f"{1000 * spent / batches:.1f} ms of CPU for a batch of 64")


if __name__ == "__main__":
    scheduling()
    planning()
