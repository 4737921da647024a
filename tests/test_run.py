"""What a run does with a folder, and what a second run leaves alone."""

import json
import shutil

import dask.array
import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import xarray as xr
from support import by_name, contents, plant, rows, save, settle, statuses

import phenoscale
from phenoscale.models.modelfile import ModelFile, find_model


@pytest.fixture
def other_model(tmp_path):
    """The shipped model, made to see a little more plant."""
    model = find_model("rosette", "rosette")
    weights = model.weights()
    weights["fine.bias"] = weights["fine.bias"] + 2
    path = tmp_path / "other.safetensors"
    path.write_bytes(ModelFile.pack(weights, model.description).content)
    return path


def test_pixels_and_masks_open_lazily_and_match_the_table(run, images):
    results, source = run(images), images / "p1.png"
    image, classes = results.image(source), results.layer(source, "classes")
    assert isinstance(image.data, dask.array.Array)
    assert classes.dims == ("y", "x")
    assert np.array_equal(image, plant(1)[0])
    assert by_name(results)["p1.png"]["class_norm_area"] == int((classes == 1).sum()) > 0


def test_other_tools_read_the_store(run, images, tmp_path):
    results, folder = run(images), tmp_path / "out/tables/rosettes"
    areas = results.table("rosettes")["plant_region_area"].to_pylist()
    query = f"select plant_region_area, date from read_parquet('{folder}/*/*.parquet')"
    assert duckdb.sql(query).fetchall() == [(area, "unknown") for area in areas]
    assert pd.read_parquet(folder)["plant_region_area"].tolist() == areas
    assert pq.read_table(folder)["plant_region_area"].to_pylist() == areas
    slot = results.entry(images / "p2.png").slots["pixels"]
    stack = dask.array.from_zarr(str(tmp_path / "out" / slot.array))
    assert np.array_equal(xr.DataArray(stack)[slot.position], plant(2)[0].transpose(2, 0, 1))


def test_a_second_run_does_only_what_is_new_or_changed(run, images, tmp_path):
    run(images)
    assert run(images).summary.processed == 0
    save(images / "new.png", plant(5)[0])
    save(images / "p0.png", plant(6)[0])
    summary = run(images).summary
    assert (summary.processed, summary.unchanged) == (2, 3)
    run(images, out=tmp_path / "clean")
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_an_image_missing_tonight_keeps_its_rows(run, images):
    before = rows(run(images))
    (images / "p0.png").unlink()
    assert rows(run(images)) == before


def test_a_moved_archive_is_not_doubled(run, images, tmp_path):
    run(images)
    shutil.copytree(images, tmp_path / "mount", copy_function=shutil.copyfile)
    results = run(tmp_path / "mount")
    assert (results.summary.moved, results.summary.processed) == (4, 0)
    assert [row["source"] for row in rows(results)] == [
        f"{tmp_path}/mount/p{n}.png" for n in range(4)
    ]


def test_the_store_pins_its_method(run, images, tmp_path):
    run(images, classes=2)
    save(images / "new.png", plant(5)[0])
    assert by_name(run(images))["new.png"]["class_antho_area"] is None
    with pytest.raises(phenoscale.UsageError, match=r"classes is 2, not 3.*--update"):
        run(images, classes=3)
    state = phenoscale.status(tmp_path / "out")
    assert state["method"]["model"] == find_model("rosette", "rosette").sha256
    assert state["last_run"]["libraries"]["zarr"]


def test_model_a_then_b_then_a_ends_with_as_rows(run, images, other_model, tmp_path):
    run(images)
    first = contents(tmp_path / "out")
    with pytest.raises(phenoscale.UsageError, match="another method"):
        run(images, model=other_model)
    (images / "p0.png").unlink()  # its stored pixels serve
    run(images, model=other_model, update=True)
    old, new = (
        {r["source"]: r["plant_region_area"] for r in t["rosettes"]}
        for t, _ in (first, contents(tmp_path / "out"))
    )
    assert all(new[source] != area for source, area in old.items())
    run(images, model="rosette", update=True)
    assert contents(tmp_path / "out") == first


def test_the_store_keeps_its_own_copy_of_the_model(run, images, other_model):
    run(images, model=other_model)
    other_model.unlink()
    shutil.copy(images / "p0.png", images / "twin.png")
    found = by_name(run(images))
    assert found["twin.png"]["plant_region_area"] == found["p0.png"]["plant_region_area"]


def test_an_update_that_cannot_reach_every_image_is_refused(run, images):
    run(images, pixels=False)
    (images / "p0.png").unlink()
    with pytest.raises(phenoscale.UsageError, match="--drop-missing"):
        run(images, classes=1, update=True)
    assert statuses(run(images, classes=1, update=True, drop_missing=True))["p0.png"] == "failed"


def test_a_changed_trait_setting_redoes_measuring_only(run, images):
    run(images)
    summary = run(images, include_senescent=True, update=True).summary
    assert summary.processed == 4
    assert "segment" not in summary.step_seconds


def test_a_scale_covers_one_runs_inputs(run, images):
    run(images)
    assert run(images, um_per_px=500).summary.processed == 0
    save(images / "later.png", plant(5)[0])
    found = by_name(run(images))
    assert found["p0.png"]["plant_region_area_mm2"] == found["p0.png"]["plant_region_area"] / 4
    assert found["p0.png"]["scale_source"] == "option"
    assert found["later.png"]["plant_region_area_mm2"] is None


def test_a_dry_run_writes_nothing(run, images, tmp_path):
    assert run(images, dry_run=True).summary.to_do == 4
    assert not (tmp_path / "out").exists()


def test_without_pixels_only_masks_are_kept(run, images):
    results = run(images, pixels=False)
    assert results.layer(images / "p0.png", "classes").any()
    with pytest.raises(phenoscale.UsageError, match="--no-pixels"):
        results.image(images / "p0.png")


def test_a_bad_image_fails_alone_and_is_retried_on_request(run, images):
    (images / "bad.png").write_bytes((images / "p0.png").read_bytes()[:2000])
    settle(images / "bad.png")
    results = run(images)
    assert results.summary.counts == {"ok": 4, "failed": 1}
    assert "truncated" in by_name(results, "images")["bad.png"]["reason"]
    assert "bad.png" not in by_name(results)
    assert run(images).summary.processed == 0
    assert run(images, retry_failed=True).summary.processed == 1


def test_a_file_that_is_still_arriving_waits_for_the_next_run(run, images):
    whole = (images / "p0.png").read_bytes()
    (images / "half.png").write_bytes(whole[:2000])
    (images / "whole.png").write_bytes(whole)
    found = statuses(run(images))
    assert (found["half.png"], found["whole.png"]) == ("skipped", "ok")
    (images / "half.png").write_bytes(whole)
    assert statuses(run(images))["half.png"] == "ok"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"clases": 2}, "Did you mean classes"),
        ({"classes": 4}, "classes = 4"),
        ({"dpi": 0}, "dpi = 0"),
        ({"dpi": 300, "um_per_px": 80}, "not both"),
        ({"grid": "4by5"}, "ROWSxCOLS"),
        ({"model": "nothing"}, "no such model"),
        ({"timezone": "CEST+"}, "tz database"),
        ({"pattern": "{plant}_{time:%Y}"}, "needs a year, a month and a day"),
    ],
)
def test_wrong_settings_stop_the_run_before_any_work(run, images, tmp_path, settings, message):
    with pytest.raises(phenoscale.UsageError, match=message):
        run(images, **settings)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_not_touched(run, images):
    before = sorted(images.iterdir())
    with pytest.raises(phenoscale.UsageError, match="holds other files"):
        run(images, out=images)
    assert sorted(images.iterdir()) == before


def test_a_store_from_a_newer_release_is_refused(run, images, tmp_path):
    run(images)
    manifest = tmp_path / "out/phenoscale.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    for action in (lambda: run(images), lambda: phenoscale.open(tmp_path / "out")):
        with pytest.raises(phenoscale.UsageError, match="Upgrade phenoscale"):
            action()


def test_settings_come_from_a_file_with_paths_beside_it(client, images, tmp_path):
    text = 'inputs = "images"\nout = "store"\nno-pixels = true\ndpi = 254\n[rosette]\nclasses = 1\n'
    (tmp_path / "trial.toml").write_text(text, encoding="utf-8-sig")
    results = phenoscale.run("rosette", config=tmp_path / "trial.toml", client=client, um_per_px=50)
    assert results.url == str(tmp_path / "store")
    assert {(row["um_per_px"], row["class_senesc_area"]) for row in rows(results)} == {(50, None)}
