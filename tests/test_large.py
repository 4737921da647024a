"""Scans as OME-Zarr, and large ones in chunks and rounds over real workers."""

import json
import os
import shutil
import signal
from functools import partial

import numpy as np
import pytest
import pyvips
import tifffile
import zarr
from distributed import Client, LocalCluster
from ome_zarr.io import parse_url
from ome_zarr.reader import Label, Reader
from ome_zarr_models.v05 import Image as OmeImage
from ome_zarr_models.v05 import ImageLabel
from PIL import Image
from scans import contents, scan
from skimage.transform import downscale_local_mean
from support import (
    COMMAND,
    cli,
    free_port,
    kill_family,
    minio,
    rows,
    save,
    settle,
    started,
    statuses,
    wait_for,
)

import phenoscale
from phenoscale.schema.errors import ImageError, StoreError
from phenoscale.sources.decode import decode
from phenoscale.sources.streaming import stream

SPREAD = {"whole_megapixels": 0}
EXACT = {"precision": "fp32", "dpi": 300}


@pytest.fixture
def run(client, tmp_path):
    return partial(phenoscale.run, "leaf", out=tmp_path / "out", client=client, **EXACT)


@pytest.fixture(scope="module")
def plain(client, tmp_path_factory):
    """A scan with odd sides, and the contents of its store when it is done in one task."""
    root = tmp_path_factory.mktemp("plain")
    path = save(root / "images/a.png", scan(1, (1101, 1403), (1, 2)).image)
    results = phenoscale.run("leaf", path, out=root / "out", client=client, **EXACT)
    assert [row["vein_length_px"] > 500 for row in rows(results, "leaves")] == [True, True]
    return path, contents(root / "out")


@pytest.mark.parametrize("how", [{}, SPREAD], ids=["one task", "spread"])
def test_a_scan_is_valid_ome_zarr_that_others_read(run, plain, how):
    path, pixels = plain[0], np.asarray(Image.open(plain[0]))
    results = run(path, **how)
    folder = results.store.address(results.entry(path).slots["pixels"].array)
    model = OmeImage.from_zarr(zarr.open_group(folder, mode="r"))
    assert sorted(model.labels.attributes.ome.labels) == ["blade", "petiole", "veins"]
    nodes = list(Reader(parse_url(folder))())
    levels = [np.asarray(level).transpose(1, 2, 0) for level in nodes[0].data]
    assert [level.shape[:2] for level in levels] == [(1101, 1403), (551, 702), (276, 351)]
    np.testing.assert_array_equal(levels[0], pixels)
    means = downscale_local_mean(pixels[:1100, :1400], (4, 4, 1))
    np.testing.assert_allclose(levels[2][:-1, :-1], means, atol=1)
    labels = {
        n.zarr.basename(): n.data for n in nodes if any(isinstance(s, Label) for s in n.specs)
    }
    assert len(labels) == 3
    for name, data in labels.items():
        ImageLabel.from_zarr(zarr.open_group(f"{folder}/labels/{name}", mode="r"))
        layer = results.layer(path, name).values
        np.testing.assert_array_equal(data[0], layer)
        np.testing.assert_array_equal(data[2], layer[::4, ::4])
    np.testing.assert_array_equal(results.image(path)[500:, 37:900], pixels[500:, 37:900])
    assert not phenoscale.verify(results.url).broken


@pytest.mark.parametrize(("chunk", "workers"), [(96, 2), (416, 1), (2048, 2)])
def test_the_result_depends_on_neither_chunks_nor_workers(run, plain, chunk, workers):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=workers, **options) as cluster,
        Client(cluster, set_as_default=False) as own,
    ):
        results = run(plain[0], client=own, chunk=chunk, **SPREAD)
        busy = own.run(lambda dask_worker: dask_worker.state.executed_count)
    assert contents(results.url) == plain[1]
    assert min(busy.values()) > 2
    assert not [files for _, _, files in os.walk(f"{results.url}/work") if files]


def test_a_killed_run_resumes_within_an_image(plain, tmp_path):
    out = tmp_path / "out"
    settings = ("precision=fp32", "chunk=128", "whole_megapixels=0")
    arguments = ["run", "leaf", plain[0], "--out", out, "--dpi", 300, "--workers", 1]
    arguments += [word for setting in settings for word in ("--set", setting)]
    for records in (2, 8, 22):
        with started(*COMMAND, *arguments) as process:
            wait_for(lambda n=records: len(list(out.glob("work/*/replies/[!.]*"))) >= n)
            process.send_signal(signal.SIGSTOP)
            kill_family(process)
        assert not list(out.glob("commits/*/*.parquet"))
    assert cli(*arguments).returncode == 0
    assert contents(out) == plain[1]
    done = phenoscale.status(out)["last_run"]["step_seconds"]
    assert "measure leaf" in done
    assert not {"ingest", "find leaves", "trace"} & done.keys()
    phenoscale.prune(out)
    assert len(list(out.glob("arrays/*/*.ome.zarr"))) == 1
    assert not phenoscale.verify(out).broken


def test_a_large_scan_goes_from_s3_to_s3(plain, program, tmp_path):
    with minio(program("minio"), tmp_path, free_port()) as (_, environment):
        import s3fs

        keys = {"key": "testkey", "secret": "testsecret123"}
        bucket = s3fs.S3FileSystem(endpoint_url=environment["AWS_ENDPOINT_URL"], **keys)
        bucket.put_file(plain[0], "bucket/in/a.png")
        call = partial(cli, env=os.environ | environment)
        settings = ("--set", "precision=fp32", "--set", "whole_megapixels=0", "--dpi", 300)
        done = call("run", "leaf", "s3://bucket/in", "--out", "s3://bucket/out", *settings)
        assert done.returncode == 0, done.stderr
        assert call("verify", "s3://bucket/out").returncode == 0
        bucket.get("bucket/out", str(tmp_path / "copy"), recursive=True)
    found, layers = contents(tmp_path / "copy")
    assert [row | {"source": str(plain[0])} for row in found] == plain[1][0]
    assert list(layers.values()) == list(plain[1][1].values())


@pytest.mark.parametrize("how", [{}, SPREAD], ids=["one task", "spread"])
def test_later_runs_redo_only_what_changed(run, plain, tmp_path, how):
    path = settle(shutil.copytree(plain[0].parent, tmp_path / "images") / "a.png")
    slots = run(path, **how).entry(path).slots
    assert run(path, **how).summary.processed == 0

    finer = run(path, dpi=1200, **how)
    assert finer.entry(path).slots == slots
    assert rows(finer, "leaves")[0]["vein_thin_share"] > plain[1][0][0]["vein_thin_share"]

    path.unlink()
    updated = run([], update=True, veins="none", dpi=None, **how)
    assert [row["vein_area_px"] for row in rows(updated, "leaves")] == [None, None]
    phenoscale.prune(updated.url)
    assert len(list((tmp_path / "out").glob("arrays/*/*.ome.zarr"))) == 1
    np.testing.assert_array_equal(updated.image(path), Image.open(plain[0]))
    assert updated.layer(path, "blade").values.tobytes() == plain[1][1][str(plain[0]), "blade"]


@pytest.mark.parametrize("how", [{}, SPREAD], ids=["one task", "spread"])
def test_layers_outlive_the_pixels(run, plain, tmp_path, how):
    bare = run(plain[0], pixels=False, out=tmp_path / "bare", **how).url
    pruned = run(plain[0], **how).url
    assert phenoscale.prune(pruned, pixels=True).images_without_pixels == 1
    for url in (bare, pruned):
        (image,) = (tmp_path / url).glob("arrays/*/*.ome.zarr")
        assert [path.name for path in image.iterdir()] == ["labels"]
        assert contents(url) == plain[1]
        assert not phenoscale.verify(url).broken
    assert len(rows(run(plain[0], pixels=False, out=bare, dpi=600, **how), "leaves")) == 2
    np.testing.assert_array_equal(
        run(plain[0], out=bare, **how).image(plain[0]), Image.open(plain[0])
    )


def test_a_lost_shard_is_an_error_and_is_redone(run, plain, tmp_path):
    results = run(plain[0])
    next((tmp_path / "out").glob("arrays/*/*/labels/veins/0/c*")).unlink()
    with pytest.raises(StoreError, match="is missing"):
        results.layer(plain[0], "veins").compute()
    assert len(phenoscale.verify(results.url).broken) == 1
    assert contents(run(plain[0]).url) == plain[1]


def test_one_bad_large_file_fails_alone(run, plain, tmp_path):
    save(tmp_path / "images/blank.png", np.full((600, 900, 3), 240, np.uint8))
    cut = save(tmp_path / "images/cut.jpg", scan().image)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 3 // 4])
    settle(cut)
    shutil.copy2(plain[0], tmp_path / "images")
    results = run(tmp_path / "images", **SPREAD)
    assert statuses(results) == {"a.png": "ok", "blank.png": "empty", "cut.jpg": "failed"}
    assert "truncated" in results.entry(cut).reason


def streamed(path, bits=None):
    def join(header, strips):
        strips = list(strips)
        assert max(map(len, strips)) == 256
        return header, np.concatenate(strips)

    return stream(str(path), join, 256, bits=bits, flatbed=True)


def turned_jpeg(path, image):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(image).save(path, "JPEG", exif=exif)


FORMS = {
    "jpeg": lambda path, image: Image.fromarray(image).save(path, "JPEG", dpi=(600, 600)),
    "progressive": lambda path, image: Image.fromarray(image).save(path, "JPEG", progressive=True),
    "turned": turned_jpeg,
    "bmp": lambda path, image: Image.fromarray(image).save(path, "BMP"),
    "webp": lambda path, image: Image.fromarray(image).save(path, "WEBP"),
    "grey": lambda path, image: Image.fromarray(image[..., 1]).save(path, "PNG"),
    "alpha": lambda path, image: Image.fromarray(image[..., [0, 1, 2, 1]]).save(path, "PNG"),
    "tiled": lambda path, image: tifffile.imwrite(path, image, tile=(128, 128), bigtiff=True),
    "16 bits": lambda path, image: tifffile.imwrite(
        path, image * np.uint16(257), compression="zlib"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_streaming_gives_the_pixels_that_decoding_does(tmp_path, form):
    FORMS[form](path := tmp_path / "scan", scan().image)
    (header, pixels), whole = streamed(path), decode(path.read_bytes(), flatbed=True)
    np.testing.assert_array_equal(pixels, whole.pixels)
    assert (header.shape, header.tags) == (pixels.shape[:2], whole.tags)


def test_streaming_does_not_hold_the_image(tmp_path):
    noise = pyvips.Image.gaussnoise(1000, 1000).cast("uchar")
    noise.bandjoin([noise, noise]).replicate(4, 60).jpegsave(tmp_path / "tall.jpg", Q=20)
    script = f"""
import json, psutil
from phenoscale.sources.streaming import stream
from phenoscale.store import pyramids
from phenoscale.store.manifest import Store
used = [psutil.Process().memory_info().rss]
def write(header, strips):
    watched = (used.append(psutil.Process().memory_info().rss) or strip // 128 for strip in strips)
    pyramids.write_pixels(Store({str(tmp_path)!r}), "image", header.shape, watched)
stream({str(tmp_path / "tall.jpg")!r}, write, pyramids.STRIP, bits=None, flatbed=False)
print(json.dumps(max(used) - used[0]))
"""
    with started(COMMAND[0], "-c", script, stdout=-1) as process:
        assert json.loads(process.communicate()[0]) < 4000 * 60_000 * 3 / 4
    assert zarr.open_array(tmp_path / "image/0").shape == (3, 60_000, 4000)


def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path):
    tifffile.imwrite(tmp_path / "long.tif", np.zeros((2, 100_001, 3), np.uint8))
    with pytest.raises(ImageError, match="100,000 pixels a side"):
        streamed(tmp_path / "long.tif")
