"""Input and output on a real MinIO."""

import json
import os
import re
import subprocess
import time
import urllib.request

import killing
import pytest
import s3fs
import support
from support import cli, events, started, wait_for

import phenoscale
from phenoscale.files import urls


@pytest.fixture
def server(program, tmp_path, monkeypatch):
    port = support.free_port()
    with support.minio(program("minio"), tmp_path / "minio", port) as (process, environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        urls._filesystem.cache_clear()
        yield process, port


def test_requests_grow_with_batches_and_no_secret_is_stored(server, tmp_path):
    images, filesystem = support.save_plants(tmp_path, 4), s3fs.S3FileSystem()
    contents = [path.read_bytes() for path in sorted(images.iterdir())]
    filesystem.pipe({f"bucket/in [1]/a #{n}.png": contents[n % 4] for n in range(1024)})

    def requests():
        time.sleep(11)  # MinIO keeps its figures for 10 seconds
        with urllib.request.urlopen(
            f"http://127.0.0.1:{server[1]}/minio/v2/metrics/cluster"
        ) as page:
            counts = re.findall(r"^minio_s3_requests_total\S* (\S+)", page.read().decode(), re.M)
        return sum(map(float, counts))

    before = requests()
    done = cli("run", "rosette", "s3://bucket/in [1]", "--out", "s3://bucket/out", "--log", "-")
    assert done.returncode == 0, done.stderr
    assert 1024 < requests() - before < 1.2 * 1024

    results = phenoscale.open("s3://bucket/out")
    assert len(results.table("rosettes")) == 1024
    assert (results.image("s3://bucket/in [1]/a #5.png") == support.plant(1)[0]).all()
    assert not phenoscale.verify("s3://bucket/out").broken
    written = [done.stdout.encode(), done.stderr.encode(), repr(support.rows(results)).encode()]
    written += filesystem.cat(
        [n for n in filesystem.find("bucket/out") if "arrays/" not in n]
    ).values()
    assert not any(b"testsecret" in content or b"testkey" in content for content in written)
    again = cli("run", "rosette", "s3://bucket/in [1]", "--out", "s3://bucket/out")
    assert "0 processed, 1,024 unchanged" in again.stdout


def test_the_object_store_is_away_for_20_seconds(server, program, tmp_path):
    expected, log = killing.prepare(tmp_path), tmp_path / "log"
    with started(*killing.command(tmp_path, "s3://bucket/out", "--log", log)) as run:
        wait_for(lambda: events(log, "committed"))
        support.kill_family(server[0])
        time.sleep(20)
        assert run.poll() is None
        with support.minio(program("minio"), tmp_path / "minio", server[1]):
            assert run.wait(90) == 0
            assert support.contents("s3://bucket/out") == expected


def test_denied_writes_are_the_runs_failure(server, tmp_path):
    expected, filesystem = killing.prepare(tmp_path), s3fs.S3FileSystem()
    everyone = {"Principal": {"AWS": ["*"]}, "Effect": "Allow", "Action": ["s3:*"]}
    statements = [
        everyone | {"Resource": ["arn:aws:s3:::bucket", "arn:aws:s3:::bucket/*"]},
        everyone
        | {
            "Effect": "Deny",
            "Action": ["s3:PutObject"],
            "Resource": ["arn:aws:s3:::bucket/out/arrays/*"],
        },
    ]
    policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
    filesystem.call_s3("put_bucket_policy", Bucket="bucket", Policy=policy)
    command = killing.command(tmp_path, "s3://bucket/out")[3:]
    denied = cli(*command, env=os.environ | {"FSSPEC_S3": '{"anon": true}'})
    assert denied.returncode == 1
    assert re.search("Could not write s3://bucket/out/arrays/.*Access Denied", denied.stderr)
    assert phenoscale.status("s3://bucket/out")["images"] == 0
    assert cli(*command).returncode == 0
    assert support.contents("s3://bucket/out") == expected


def test_wrong_credentials_and_buckets_are_named_without_the_secret(server, images):
    environment = os.environ | {"AWS_SECRET_ACCESS_KEY": "wrongsecret"}
    wrong = cli("run", "rosette", images, "--out", "s3://bucket/out", env=environment)
    assert wrong.returncode == 1
    assert "wrongsecret" not in wrong.stderr
    assert "no such bucket" in cli("run", "rosette", images, "--out", "s3://none/out").stderr


def test_a_url_with_credentials_is_refused_unrepeated(images):
    done = subprocess.run(
        [*support.COMMAND, "run", "rosette", images, "--out", "s3://key:hush/hush@bucket/out"],
        capture_output=True, text=True, check=False,
    )  # fmt: skip
    assert done.returncode == 2
    assert "hush" not in done.stderr
