"""Damage is noticed and repaired, and pruning loses nothing."""

import pytest
from support import contents, plant, save

import phenoscale


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 8] ^= 0xFF
    path.write_bytes(content)


@pytest.mark.parametrize("harm", [flip, lambda path: path.unlink()], ids=["damaged", "deleted"])
@pytest.mark.parametrize(
    "files",
    [
        "arrays/*/*-classes.zarr/c.*",
        "arrays/*/*-pixels.zarr/c.*",
        "tables/rosettes/*/*",
        "index/*/*",
        "models/*",
    ],
)
def test_verify_finds_damage_and_the_next_run_repairs_it(run, images, tmp_path, files, harm):
    out = tmp_path / "out"
    run(images)
    before = contents(out)
    assert not phenoscale.verify(out).broken
    harm(next(out.glob(files)))
    assert len(phenoscale.verify(out).broken) == 1
    run(images)
    assert not phenoscale.verify(out).broken
    assert contents(out) == before


def test_a_lost_record_is_redone(run, images, tmp_path):
    out = tmp_path / "out"
    run(images)
    before = contents(out)
    next(out.glob("commits/*/*.parquet")).unlink()
    assert phenoscale.verify(out).broken
    assert run(images).summary.processed == 4
    assert contents(out) == before


@pytest.mark.parametrize("harm", [flip, lambda path: path.unlink()], ids=["damaged", "deleted"])
def test_a_broken_shard_never_reads_as_zeros(run, images, tmp_path, harm):
    results = run(images)
    harm(next((tmp_path / "out").glob("arrays/*/*-classes.zarr/c.*")))
    with pytest.raises(phenoscale.StoreError, match="phenoscale verify"):
        [results.layer(path, "classes").values for path in images.iterdir()]


def test_prune_removes_only_what_no_record_uses(run, images, tmp_path):
    out = tmp_path / "out"
    run(images)
    assert phenoscale.prune(out).files == 0
    run(images, classes=1, update=True)
    before = contents(out)
    assert phenoscale.prune(out).files == 2
    assert contents(out) == before
    assert not phenoscale.verify(out).broken


def test_pixels_are_dropped_only_where_the_file_still_exists(run, images, tmp_path):
    run(images)
    only_copy = save(images / "gone.png", plant(5)[0])
    results = run(images)
    only_copy.unlink()
    assert phenoscale.prune(tmp_path / "out", pixels=True).images_without_pixels == 4
    assert (results.image(only_copy) == plant(5)[0]).all()
    assert len(list((tmp_path / "out").glob("arrays/*/*-pixels.zarr"))) == 1
    assert run(images).summary.processed == 0
