"""Real processes that die, hang, come and go."""

import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import cloudpickle
import faulty
import killing
import psutil
import pytest
import support
from support import by_name, cli, contents, events, plant, save, started, statuses, wait_for

import phenoscale
from phenoscale.store import lease, publish, records
from phenoscale.store.manifest import Store

cloudpickle.register_pickle_by_value(faulty)


@contextlib.contextmanager
def under_way(root, tmp_path, *more, **options):
    """A run that has committed its first batch."""
    log = tmp_path / "log"
    with started(*killing.command(root, tmp_path / "out", "--log", log, *more), **options) as run:
        wait_for(lambda: events(log, "committed"))
        yield run


def finish(root, tmp_path):
    done = cli(*killing.command(root, tmp_path / "out")[3:])
    assert done.returncode == 0, done.stderr
    return contents(tmp_path / "out")


@pytest.mark.parametrize("moment", killing.MOMENTS)
@pytest.mark.parametrize("victim", killing.VICTIMS)
def test_a_kill_changes_nothing(night, victim, moment):
    root, expected = night
    assert killing.kill_once(root, victim, moment, seed=1)[1] == expected


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_all_its_processes(night, tmp_path, stop):
    with under_way(night[0], tmp_path, start_new_session=True, stderr=subprocess.PIPE) as run:
        family = run.children(recursive=True)
        listeners = [c for p in (run, *family) for c in p.net_connections() if c.status == "LISTEN"]
        (os.killpg if stop == signal.SIGINT else os.kill)(run.pid, stop)
        assert run.wait(15) == 1
        wait_for(lambda: not any(map(support.alive, family)), 5)
        assert b"Traceback" not in run.stderr.read()
    assert {listener.laddr.ip for listener in listeners} == {"127.0.0.1"}
    state = phenoscale.status(tmp_path / "out")
    assert state["images"] > 0
    assert (state["writer"], state["last_run"]["outcome"]) == (None, "interrupted")
    assert finish(night[0], tmp_path) == night[1]


def test_a_second_run_is_refused_and_told_who_holds_the_store(night, tmp_path):
    with under_way(night[0], tmp_path) as run:
        run.suspend()
        second = cli(*killing.command(night[0], tmp_path / "out")[3:])
        run.resume()
        assert second.returncode == 1
        assert f"process {run.pid}" in second.stderr
        assert run.wait(60) == 0
    assert contents(tmp_path / "out") == night[1]


def test_a_dead_runs_workers_cannot_overwrite_a_newer_run(run, images, tmp_path):
    results, store = run(images), Store(str(tmp_path / "out"))
    stale = lease.Lease(store)
    name = f"leases/{stale.number:06d}.json"
    store.write(
        name, json.dumps(json.loads(store.read(name)) | {"host": "far", "renewed": 0}).encode()
    )
    late = results.entry(images / "p0.png").without_results("failed", "stale", "")
    records.commit(store, stale.number, [results.entry(images / "p1.png")])
    save(images / "p0.png", plant(5)[0])
    run(images)
    before = contents(store.url)
    records.commit(store, stale.number, [late])
    with pytest.raises(phenoscale.RunError, match="newer run has taken over"):
        publish.save(stale, store.manifest())
    assert run(images).summary.processed == 0
    assert contents(store.url) == before


def test_an_image_that_crashes_or_hangs_fails_alone(tmp_path):
    images = support.save_plants(tmp_path, 10)
    marks = {"p2.png": faulty.CRASH, "p5.png": faulty.HANG, "p8.png": faulty.BUG}
    for name, mark in marks.items():
        image = plant(0)[0].copy()
        image[0, 0] = mark
        save(images / name, image)
    (switch := tmp_path / "switch").touch()
    recipe = faulty.with_faults(str(switch))
    settings = {"masks": tmp_path / "masks", "image_timeout": 2, "workers": 1}
    results = phenoscale.run(recipe, images, out=tmp_path / "out", **settings)
    assert {name for name, status in statuses(results).items() if status != "ok"} == set(marks)
    assert "crashes its worker, or hangs" in by_name(results, "images")["p5.png"]["reason"]
    switch.unlink()
    again = phenoscale.run(recipe, images, out=tmp_path / "out", retry_failed=True, **settings)
    assert again.summary.processed == 3
    phenoscale.run("rosette", images, out=tmp_path / "clean", **settings)
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_workers_join_and_leave(night, tmp_path):
    port = support.free_port()
    with (
        support.scheduler(port),
        support.worker(port) as first,
        under_way(night[0], tmp_path, "--scheduler", f"tcp://127.0.0.1:{port}") as run,
    ):
        support.kill_family(first)
        time.sleep(1)
        assert run.poll() is None
        with support.worker(port):
            assert run.wait(60) == 0
    assert contents(tmp_path / "out") == night[1]


def test_a_worker_of_another_version_is_refused(night, tmp_path):
    other = tmp_path / "other"
    shutil.copytree(Path(phenoscale.__file__).parent, other / "phenoscale")
    (other / "phenoscale/schema/version.py").write_text('__version__ = "9.9"\n')
    port = support.free_port()
    command = killing.command(night[0], tmp_path / "out", "--scheduler", f"tcp://127.0.0.1:{port}")
    with support.scheduler(port), support.worker(port, cwd=other):
        refused = cli(*command[3:])
        assert refused.returncode == 1
        assert "has phenoscale 9.9" in refused.stderr
        assert phenoscale.status(tmp_path / "out")["images"] == 0
        with support.worker(port) as right:
            wait_for(lambda: any(w.net_connections() for w in killing.workers_below(right)))
            time.sleep(1)
            assert cli(*command[3:]).returncode == 0
    assert contents(tmp_path / "out") == night[1]


def test_a_full_disk_is_the_runs_failure(night, tmp_path):
    """A limit on file size makes writes fail halfway, as a full disk does."""
    with under_way(night[0], tmp_path, stderr=subprocess.PIPE) as run:
        for process in killing.workers_below(run):
            process.rlimit(psutil.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
        assert run.wait(60) == 1
        assert b"Error: Could not write" in run.stderr.read()
    assert phenoscale.status(tmp_path / "out")["counts"]["failed"] == 0
    assert not list((tmp_path / "out").rglob(".partial-*"))
    assert finish(night[0], tmp_path) == night[1]
