"""The wood recipe through real workers: scale, years, export, corrections, training and scoring."""

import json
import shutil
from functools import partial
from pathlib import Path

import cv2
import dplpy
import numpy as np
import pytest
import tifffile
from distributed import Client, LocalCluster
from sections import PIXEL, contents, example, simulated
from support import cli, rows, save, settle, statuses

import phenoscale
from phenoscale.models.modelfile import find_model
from phenoscale.sources.drawings import read_drawings
from phenoscale.store import tucson

SPREAD = {"whole_megapixels": 0}
SHAPE = (1501, 603)
both_paths = pytest.mark.parametrize("how", [{}, SPREAD], ids=["one task", "spread"])


def core(kind="conifer", seed=1):
    return simulated(kind, seed, SHAPE, ring_width=450)[0]


@pytest.fixture
def run(client, tmp_path):
    return partial(phenoscale.run, "wood", out=tmp_path / "out", client=client, precision="fp32")


@pytest.fixture
def path(tmp_path):
    return save(tmp_path / "images/a.png", core())


def steps(results):
    return set(results.summary.step_seconds)


def whole(results, name="width_um"):
    return [ring[name] for ring in rows(results, "rings") if not ring["incomplete"]]


@pytest.mark.parametrize(("chunk", "workers"), [(128, 2), (416, 1)])
def test_the_result_depends_on_neither_chunks_nor_workers(run, tmp_path, chunk, workers):
    save(tmp_path / "images/oak.png", simulated("ring-porous", 1, (901, 703), ring_width=500)[0])
    fine = simulated("conifer", 2, (1801, 903), 0.45, ring_width=250)[0]
    calibrated = {"imagej": True, "resolution": (1 / 0.45,) * 2, "metadata": {"unit": "um"}}
    tifffile.imwrite(tmp_path / "images/pine.tif", fine, **calibrated)
    settle(tmp_path / "images/pine.tif")
    (tmp_path / "m.csv").write_text(f"file,um_per_px\nimages/oak.png,{PIXEL}\nimages/pine.tif,\n")
    run = partial(run, manifest=tmp_path / "m.csv")
    expected = contents(run(out=tmp_path / "plain").url)
    assert {round(ring["um_per_px"], 2) for ring in expected[0] if not ring["incomplete"]} == {
        PIXEL,
        0.45,
    }
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=workers, **options) as cluster,
        Client(cluster, set_as_default=False) as own,
    ):
        assert contents(run(client=own, chunk=chunk, **SPREAD).url) == expected


@both_paths
def test_without_a_scale_it_refuses_and_a_new_one_redoes_the_segmentation(run, path, how):
    with pytest.raises(phenoscale.UsageError, match="--um-per-px"):
        run(path, **how)
    assert not (path.parents[1] / "out").exists()
    tiff = save(path.with_name("b.tif"), core(seed=2), dpi=(300, 300))
    (failure,) = rows(run(tiff, **how), "images")
    assert (failure["status"], "--um-per-px" in failure["reason"]) == ("failed", True)
    run(path.parent, um_per_px=2 * PIXEL, **how)
    results = run(path.parent, um_per_px=PIXEL, **how)
    assert contents(results.url) == contents(
        run(path.parent, um_per_px=PIXEL, out=path.parents[1] / "new").url
    )
    assert run(path.parent, **how).summary.to_do == 0
    assert not phenoscale.verify(results.url).broken


def test_years_count_back_from_the_option_or_the_metadata(run, path, tmp_path):
    save(path.with_name("b.png"), core()[::-1])
    run = partial(run, path.parent, pattern="{plant}")
    assert {ring["year"] for ring in rows(run(um_per_px=PIXEL), "rings")} == {None}
    with pytest.raises(phenoscale.UsageError, match="--outer-year"):
        phenoscale.export(tmp_path / "out", "rings", tmp_path / "x.rwl")
    (tmp_path / "m.csv").write_text("Plant;Outer year\nb;1999\n")
    results = run(outer_year=2020, metadata=tmp_path / "m.csv")
    assert results.summary.to_do == 0
    a, b = ([r for r in rows(run(), "rings") if r["plant"] == plant] for plant in "ab")
    assert [ring["year"] for ring in a] == list(range(2021 - len(a), 2021))
    assert [(r["year"] + 21, r["pith"]) for r in b] == [(r["year"], "bottom") for r in a]
    assert [r["width_um"] for r in b[1:-1]] == pytest.approx(
        [r["width_um"] for r in a[1:-1]], rel=0.02
    )
    years = {(ring["source"], ring["ring"]): ring["year"] for ring in a + b}
    assert all(v["year"] == years[v["source"], v["ring"]] for v in rows(results, "vessels"))
    (tmp_path / "m.csv").write_text("plant,outer_year\nb,1999/2000\n")
    with pytest.raises(phenoscale.UsageError, match="line 2: outer_year"):
        run(metadata=tmp_path / "m.csv")


def test_dplpy_reads_back_every_series_whose_direction_is_known(run, tmp_path):
    names = ["Davos, Seehorn 01a", "Davos, Seehorn 01b", "Davos_Se", "Zürich", "deep/Zürich"]
    for seed, name in enumerate(names):
        save(tmp_path / f"images/{name}.png", core(seed=1 + seed % 3))
    save(tmp_path / "images/doubtful.png", np.vstack([core()[::-1], core()]))
    results = run(tmp_path / "images", um_per_px=PIXEL, outer_year=2002)
    done = cli("export", results.url, "rings", "--to", tmp_path / "x.rwl")
    assert "doubtful.png: the pith's side is unknown" in done.stderr
    read = dplpy.readers(str(tmp_path / "x.rwl"))
    key = dict(
        zip(
            *np.loadtxt(
                tmp_path / "x.rwl.csv",
                str,
                delimiter=",",
                quotechar='"',
                skiprows=1,
                usecols=(2, 0),
                encoding="utf-8",
            ).T,
            strict=True,
        )
    )
    assert (len(read.columns), key[str(tmp_path / "images/Davos_Se.png")]) == (5, "Davos_Se")
    for source, name in key.items():
        own = (r for r in rows(results, "rings") if r["source"] == source and not r["incomplete"])
        expected = {ring["year"]: round(ring["width_um"]) / 1000 for ring in own}
        assert read[name].dropna().to_dict() == pytest.approx(expected)


def test_the_tucson_format_at_its_edges_and_on_a_real_file(data, tmp_path):
    real = dplpy.readers(str(data / "wood/rwl/JpF.rwl"))
    series = {name: (real[name].dropna() * 1000).to_dict() for name in real}
    series |= {
        "ENDS1999": {1998: 0, 1999: 999},
        "ONE": {2000: 12345},
        "MIDDLE": {1: 9990, 2: 999, 3: 5},
    }
    (tmp_path / "x.rwl").write_bytes(tucson.to_rwl(series))
    read = dplpy.readers(str(tmp_path / "x.rwl"))
    assert list(read) == list(series)
    for name, widths in series.items():
        assert (read[name].dropna() * 1000).to_dict() == pytest.approx(widths)


def qupath(kind, coordinates, name=None):
    properties = {"objectType": "annotation"} | ({"name": name} if name else {})
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": properties,
    }


@pytest.mark.parametrize(
    "how", [{}, SPREAD, {"pixels": False}], ids=["one task", "spread", "no pixels"]
)
def test_a_correction_needs_no_inference_and_survives(
    run, client, path, tmp_path, how, monkeypatch
):
    if how == SPREAD:
        monkeypatch.setattr("phenoscale.engine.driver.BATCH_BYTES", 0)
    other = save(path.with_name("b.png"), core("beech"))
    results = run(path.parent, um_per_px=PIXEL, outer_year=2020, **how)
    before, file = contents(results.url), tmp_path / "lines/a.geojson"
    widths = [r["width_um"] for r in before[0] if r["series"] == "a"]
    phenoscale.export(results.url, "rings", tmp_path / "lines/{name}.geojson")
    correct = partial(phenoscale.correct, results.url, client=client)

    def own(results, name):
        return [ring[name] for ring in rows(results, "rings") if ring["series"] == "a"]

    assert own(correct(file), "width_um")[1:-1] == pytest.approx(widths[1:-1], abs=1)
    features = json.loads(file.read_text())["features"]
    lines = [f for f in features if f["properties"]["classification"]["name"] == "Ring boundary"]
    assert len(lines) == len(widths) - 1
    features.remove(lines[1])
    features.append(qupath("Point", lines[2]["geometry"]["coordinates"][1], "missing ring"))
    file.write_text(json.dumps(features))
    results = correct(file)
    assert results.summary.processed == 1
    assert not steps(results) & {"segment", "map boundaries", "map lumens"}
    expected = [widths[1] + widths[2], 0, *widths[3:-1]]
    assert own(results, "width_um")[1:-1] == pytest.approx(expected, rel=0.01)
    assert own(results, "year")[-1] == 2020
    assert 3 not in results.layer(path, "rings").values
    assert [r for r in rows(results, "rings") if r["source"] == str(other)] == before[0][
        len(widths) :
    ]

    assert run(path.parent, **how).summary.to_do == 0
    moved = shutil.move(path.parent, tmp_path / "moved")
    phenoscale.prune(results.url)
    results = run(moved, threshold=0.3, update=True, **how)
    assert own(results, "width_um")[1:-1] == pytest.approx(expected, rel=0.01)
    assert set(own(results, "corrected")) == {True}
    assert not phenoscale.verify(results.url).broken
    assert own(correct(image="a.png", undo=True), "width_um") == pytest.approx(widths, abs=2)


def test_a_stems_closed_rings_come_back_from_geojson(run, client, data, tmp_path):
    results = run(data / "wood/stem/stem.png", um_per_px=11.3, outer_year=2023)
    before, file = whole(results), tmp_path / "edited.geojson"
    assert phenoscale.export(results.url, "rings", file) == 2
    features = json.loads(file.read_text())["features"]
    lines = [
        f["geometry"]["coordinates"] for f in features if "Boundary" in f["properties"]["name"]
    ]
    assert [line[0] for line in lines] == [line[-1] for line in lines]
    file.write_text(json.dumps([qupath("Polygon", [line]) for line in lines]))
    results = phenoscale.correct(results.url, file, client=client)
    assert whole(results) == pytest.approx(before, rel=0.005)
    assert whole(results, "year") == [2021, 2022, 2023]
    (tmp_path / "other.csv").write_text("file,boundary,x,y\nb.png,1,0,5\nb.png,1,90,5\n")
    with pytest.raises(phenoscale.UsageError, match="fits 0"):
        phenoscale.correct(results.url, tmp_path / "other.csv", client=client)


def test_a_preset_yields_to_a_setting_and_updates_a_store(run, tmp_path):
    path = save(tmp_path / "a.png", core()[:200, :200])
    run(path, um_per_px=PIXEL)
    results = run(path, preset="paper", overlap=0.25, update=True)
    settings = phenoscale.status(results.url)["method"]["settings"]
    assert [settings[name] for name in ("tile", "overlap", "flips", "prune")] == [256, 0.25, 8, 100]


def test_a_bad_correction_changes_nothing(run, client, path, tmp_path):
    save(path.with_name("b.png"), core("beech"))
    url, file = run(path.parent, um_per_px=PIXEL).url, tmp_path / "edited.geojson"
    before, line = contents(url), qupath("LineString", [[0, 300], [603, 500]])
    for features, image, problem in (
        ([line], None, "--image"),
        ([line], "c.png", "fits 0"),
        ([line, qupath("LineString", [[0, 500], [603, 300]])], "a.png", "crosses another"),
        ([line, qupath("Point", [4, 4])], "a.png", "object 2 is a point"),
        ([qupath("LineString", [[0, 3000], [603, 3000]])], "a.png", "outside the image"),
        ({"shapes": []}, "a.png", "not GeoJSON"),
    ):
        file.write_text(json.dumps(features))
        with pytest.raises(phenoscale.UsageError, match=problem):
            phenoscale.correct(url, file, image=image, client=client)
    assert contents(url) == before


def test_roxas_ais_files_are_measured_as_they_are(data, tmp_path):
    stem, out = data / "wood/roxas_ai/conifer_sample", tmp_path / "out"
    for folder, name in (("images", "scan.jpg"), ("masks", "cells.png")):
        (tmp_path / folder).mkdir()
        settle(Path(shutil.copy(f"{stem}.{name}", tmp_path / folder / f"a{Path(name).suffix}")))
    options = ("--masks", tmp_path / "masks", "--um-per-px", 0.441, "--outer-year", 2000)
    assert cli("run", "wood", tmp_path / "images", "--out", out, *options).returncode == 0
    assert cli("correct", out, f"{stem}.rings_table.txt").returncode == 0
    results = phenoscale.open(out)
    assert statuses(results) == {"a.jpg": "ok"}
    assert whole(results, "year") == [1998, 1999]
    assert whole(results) == pytest.approx([389, 329], abs=2)
    assert len(phenoscale.overlays(out, tmp_path / "drawn")) == 1


def test_lines_as_a_table_as_geojson_and_as_masks_score_alike(tmp_path):
    own = example("conifer", 1, SHAPE, ring_width=450)
    save(tmp_path / "images/a.png", own.pixels)
    lines = [np.add(line, (0, 12)) for line in own.lines[1:]] + [np.array([[0, 1495], [603, 1495]])]
    mask = cv2.polylines(
        np.zeros(SHAPE, np.uint8), [np.int32(line) for line in lines], False, 255, 3
    )
    save(tmp_path / "masks/a.png", mask)
    (tmp_path / "drawn").mkdir()
    (tmp_path / "drawn/a.geojson").write_text(
        json.dumps([qupath("LineString", line.tolist()) for line in lines])
    )
    points = (f"a.png;{n};{x:.1f};{y:.1f}" for n, line in enumerate(lines) for x, y in line)
    text = "\n".join(["File;Boundary;X;Y", *points]).replace(".", ",").replace(",png", ".png")
    (tmp_path / "lines.csv").write_text(text)
    assert len(read_drawings(str(tmp_path / "lines.csv"))["a.png"].lines) == len(lines)
    for masks in ("masks", "drawn", "lines.csv"):
        scores = phenoscale.evaluate(
            "rings",
            images=tmp_path / "images",
            masks=tmp_path / masks,
            um_per_px=PIXEL,
            out=tmp_path / "worst",
        )
        assert (scores.found, scores.missed, scores.false) == (len(lines) - 1, 1, 1)
        assert scores.centre_distance_um == pytest.approx(12 * PIXEL, abs=6)
        assert scores.mean_distance_um == pytest.approx(12 * PIXEL, abs=4)
        assert scores.misassigned_per_ring > 0
    with pytest.raises(phenoscale.UsageError, match="--um-per-px"):
        phenoscale.evaluate("rings", images=tmp_path / "images", masks=tmp_path / "masks")


@pytest.mark.parametrize("task", ["rings", "lumens"])
def test_training_changes_one_network_and_keeps_it_useful(tmp_path, task):
    own = example("conifer", 1, SHAPE, ring_width=450)
    save(tmp_path / "images/a.png", own.pixels)
    save(tmp_path / "lumens/a.png", own.truth * 255)
    (tmp_path / "rings").mkdir()
    (tmp_path / "rings/a.json").write_text(
        json.dumps([qupath("LineString", line) for line in own.lines])
    )
    given = {"images": tmp_path / "images", "masks": tmp_path / task, "um_per_px": PIXEL}
    model = phenoscale.train(task, out=tmp_path / "m.safetensors", minutes=0.2, **given).model
    old, new = (find_model(name, "wood").weights() for name in ("wood", model))
    assert {name.split(".")[0] for name in old if (old[name] != new[name]).any()} == {task}
    scores = phenoscale.evaluate(task, model=model, **given)
    assert scores.iou > 0.85 if task == "lumens" else scores.found == len(own.lines)
