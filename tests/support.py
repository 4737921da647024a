"""Images, processes and comparisons that several test modules use."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import phenoscale
from phenoscale.simulate.scene import rosette_scene

COMMAND = [sys.executable, "-m", "phenoscale"]


@cache
def plant(seed=0):
    """A small simulated image, and its classes."""
    return rosette_scene(seed, size=160, radius=55)


def settle(path):
    """Make a file old enough that it cannot still be arriving."""
    os.utime(path, (time.time() - 3600,) * 2)
    return path


def save(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (array if isinstance(array, Image.Image) else Image.fromarray(array)).save(path, **options)
    return settle(path)


def save_plants(root, count):
    for number in range(count):
        image, classes = (np.roll(array, number // 4, 1) for array in plant(number % 4))
        save(root / f"images/p{number}.png", image)
        save(root / f"masks/p{number}.png", classes)
    return root / "images"


def rows(results, table="rosettes"):
    return results.table(table).to_pylist()


def by_name(results, table="rosettes"):
    return {Path(row["source"]).name: row for row in rows(results, table)}


def statuses(results):
    return {row["relative"]: row["status"] for row in rows(results, "images")}


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def contents(url):
    """Every table and every mask of a store, in a form that can be compared."""
    results = phenoscale.open(url)
    tables = {name: sorted(rows(results, name), key=repr) for name in results.tables}
    done = (row["source"] for row in tables["images"] if row["status"] != "failed")
    return tables, {source: results.layer(source, "classes").values.tobytes() for source in done}


def cli(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_family(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()


@contextlib.contextmanager
def started(*command, **options):
    """A process that is killed, with all that it started, when the block ends."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with psutil.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            kill_family(process)


def scheduler(port):
    return started(
        *(sys.executable, "-m", "dask", "scheduler", "--host", "127.0.0.1", "--port", port),
        *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )


def worker(port, **options):
    return started(
        *(sys.executable, "-m", "dask", "worker", f"tcp://127.0.0.1:{port}", "--nthreads", 1),
        *("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
        **options,
    )


def events(log, name):
    """The events of one kind that a run has logged so far."""
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [event for event in map(json.loads, lines) if event["event"] == name]


@contextlib.contextmanager
def minio(program, folder, port):
    """A MinIO on loopback. Yields its process and the environment that leads to it."""
    secrets = {"MINIO_ROOT_USER": "testkey", "MINIO_ROOT_PASSWORD": "testsecret123"}
    quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    (folder / "data/bucket").mkdir(parents=True, exist_ok=True)
    with started(
        *(program, "server", folder / "data", "--address", f"127.0.0.1:{port}"),
        *("--certs-dir", folder / "certs", "--quiet"),
        env=os.environ | secrets | quiet | {"MINIO_PROMETHEUS_AUTH_TYPE": "public"},
    ) as process:
        wait_for(lambda: listening(port))
        yield (
            process,
            {
                "AWS_ACCESS_KEY_ID": secrets["MINIO_ROOT_USER"],
                "AWS_SECRET_ACCESS_KEY": secrets["MINIO_ROOT_PASSWORD"],
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                "AWS_EC2_METADATA_DISABLED": "true",
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_CONFIG_FILE": os.devnull,
                "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            },
        )
