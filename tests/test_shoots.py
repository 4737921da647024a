"""The shoot recipe: its masks, its views, and the visits that they make."""

import shutil
from datetime import date, timedelta
from functools import cache, partial

import cv2
import numpy as np
import pytest
from harvests import read, write
from skimage.measure import regionprops
from support import by_name, iou, rows, save, statuses

import phenoscale
from phenoscale.models import predictor
from phenoscale.models.modelfile import find_model
from phenoscale.recipes.shoot.naming import name_view
from phenoscale.segment.hue import by_hue
from phenoscale.segment.shoots import find_shoot
from phenoscale.simulate.shoot.view import tidy_view

BLUE, GREEN, YELLOW = (60, 100, 190), (70, 140, 40), (205, 185, 60)
PATTERN = "{plant}_{time:%Y-%m-%d-%H%M}_{view}"
CALIBRATION = "Camera;Zoom;mm per px\nSV;;0,5\nTV;;0,25\nside;z500;0,1\n"


@cache
def networks():
    return predictor.load(find_model("shoot", "shoot"), "cpu", "fp32")


def found(image):
    return find_shoot(image, **networks())[0] > 0


@pytest.fixture
def run(client, tmp_path):
    return partial(phenoscale.run, "shoot", out=tmp_path / "out", client=client)


@pytest.fixture
def visits(run, tmp_path):
    """Runs on blocks of green with known areas, and returns the table of visits."""
    (tmp_path / "scales.csv").write_text(CALIBRATION)

    def go(areas, **options):
        for name, area in areas.items():
            image = np.full((120, 120, 3), BLUE, np.uint8)
            image[5:115, 10:110].flat[: 3 * area] = GREEN
            save(tmp_path / f"images/{name}.png", image)
        options = {"pattern": PATTERN, "calibration": tmp_path / "scales.csv"} | options
        return rows(run(tmp_path / "images", segmenter="hue", **options), "shoots")

    return go


def three(prefix, areas=(400, 600, 1600)):
    return {
        f"{prefix}_{view}": area
        for view, area in zip(("side0", "side90", "top"), areas, strict=True)
    }


def test_real_maize(data):
    maize = data / "shoot/maize"
    assert (
        phenoscale.evaluate("shoot", images=maize / "images", masks=maize / "masks").foreground_iou
        > 0.85
    )


@pytest.mark.parametrize("ground", [BLUE, (240, 240, 235), (22, 22, 25)])
@pytest.mark.parametrize(
    ("colour", "width"),
    [
        (GREEN, 2),
        (YELLOW, 8),
        pytest.param(YELLOW, 2, marks=pytest.mark.xfail(reason="see docs/benchmarks.md")),
    ],
)
def test_thin_leaves_and_yellow_ones_are_kept(ground, colour, width):
    true, along = np.zeros((2056, 2454), np.uint8), np.linspace(0, 1, 900)
    for side, height in ((-500, 900), (420, 1100), (650, 600), (-200, 1250)):
        path = np.column_stack([1200 + side * along**2, 1800 - height * np.sin(2 * along)])
        for shift in np.ndindex(width, width):
            cv2.polylines(true, [np.int32(path + shift)], False, 1)
    image = cv2.GaussianBlur(
        np.where(true[..., None], colour, ground).astype(np.uint8), (0, 0), 0.5
    )
    green = np.zeros_like(true)
    for tip in ((1200, 700), (1000, 1200), (1450, 1300)):  # the plant that they belong to
        cv2.fillPoly(green, [np.array([(1188, 1810), (1212, 1810), tip])], 1)
    image[green > 0] = GREEN
    true[green > 0] = 0
    mask = found(image) & (green == 0)
    assert mask[true > 0].mean() > 0.9
    assert iou(mask, true > 0) > 0.75


def test_empty_pots_are_empty(data):
    assert not any(found(tidy_view(seed, 0, above=seed % 2).image).any() for seed in range(10))
    image = cv2.imread(str(data / "shoot/maize/images/plant1_side_0.jpg"), cv2.IMREAD_COLOR_RGB)
    image[560:1655, 780:1400] = cv2.resize(image[560:1655, 560:700], (620, 1095))
    assert not found(image).any()


@pytest.mark.parametrize("threshold", [None, 170])
def test_the_hue_threshold_parts_a_plant_from_blue(threshold):
    image, true = np.full((300, 400, 3), BLUE, np.uint8), np.zeros((300, 400), bool)
    image[40:90, 30:200], image[120:122, 30:300], image[200:260, 50:90] = (
        GREEN,
        GREEN,
        (205, 185, 60),
    )
    true[40:90, 30:200] = true[120:122, 30:300] = true[200:260, 50:90] = True
    image[270:, :100], image[270:, 100:200], image[270:, 200:] = 235, (12, 17, 10), (110, 60, 35)
    image[10, 10] = GREEN  # besides a white pot, a black rail and soil: a speck
    mask, used = by_hue(image, 36, threshold, 0.25)
    np.testing.assert_array_equal(mask, true)
    assert used == threshold or 140 <= used <= 200
    assert not by_hue(np.full((50, 50, 3), BLUE, np.uint8), 36, threshold, 0.25)[0].any()


def test_views_need_no_metadata_and_equal_scikit_images_measures(run, data):
    maize = data / "shoot/maize"
    results = run(maize / "images", masks=maize / "masks")
    for name, row in by_name(results, "views").items():
        image = cv2.imread(str(maize / "images" / name), cv2.IMREAD_COLOR_RGB)
        mask = cv2.imread(str(maize / "masks" / name.replace("jpg", "png")), 0) > 0
        (region,) = regionprops(mask.view(np.uint8), image)
        top, left, bottom, right = region.bbox
        expected = [region.area, bottom - top, right - left, region.area_convex, region.solidity]
        own = [row[n] for n in ("area_px", "height_px", "width_px", "hull_area_px", "compactness")]
        assert own == pytest.approx(expected)
        assert (row["centre_y"], row["centre_x"]) == pytest.approx(region.centroid)
        assert row["green_channel"] == pytest.approx(region.intensity_mean[1], abs=0.1)
        assert (row["area_mm2"], row["cut_by_frame"]) == (None, False)
    (visit,) = rows(results, "shoots")
    assert (visit["shoot"], visit["side_views"], visit["projected_area_mm2"]) == ("plant1", 3, None)
    assert "--calibration" in visit["reason"]


def test_the_danforth_images_work_as_they_are(run, data, tmp_path):
    results = run(data / "shoot/danforth/snapshot_imgdir")
    seen = {row["relative"]: row["reason"] for row in rows(results, "images")}
    assert "near-infrared" in seen["snapshot57383/NIR_SV_0_z1_h1_g0_e65_117779.jpg"]
    (view,), (visit,) = rows(results, "views"), rows(results, "shoots")
    assert (view["plant"], view["view"], view["angle"], view["zoom"]) == (
        "Ca031AA010564",
        "side",
        "0",
        "1",
    )
    assert view["height_px"] == pytest.approx(1050, abs=60)
    assert (visit["snapshot"], visit["reason"]) == ("57383", "its top view is missing.")
    views = by_name(run(data / "shoot/danforth/images", out=tmp_path / "other"), "views")
    assert [row["cut_by_frame"] for row in views.values()] == [True, False, False, False, False]


@pytest.mark.parametrize(
    ("path", "fields", "expected"),
    [
        ("a/p1_side_090.png", {}, ("a/p1", "side", "90", None)),
        ("desktop/p1/VIS_TV_z500_h2_163042.png", {}, ("desktop/p1", "top", None, "500")),
        ("top/p-Side View 0.jpg", {"plant": "007"}, ("007", "side", "0", None)),
        ("x_top.png", {"camera": "SV", "angle": "45", "zoom": "Z1"}, ("x", "side", "45", "1")),
        ("laptop_outside.png", {}, (None, None, None, None)),
    ],
)
def test_views_are_known_by_field_or_by_name(path, fields, expected):
    assert tuple(name_view(path, fields).values()) == expected


def test_each_view_counts_with_its_own_calibration(visits):
    areas = (
        three("a_2026-03-01-0900") | three("b_2026-03-01-0900") | {"b_2026-03-01-0901_side45": 1100}
    )
    areas |= {
        "c_2026-03-01-0900_side0_z500": 5000,
        "c_2026-03-01-0900_side90_z500": 7000,
        "c_2026-03-01-0900_top": 160,
    }
    areas |= three("d_2026-03-01-0900")
    areas["d_2026-03-01-0900_top_z900"] = areas.pop("d_2026-03-01-0900_top")
    a, b, c, d = visits(areas)
    assert (a["projected_area_mm2"], a["formula"]) == (
        400 / 4 + 600 / 4 + 1600 / 16,
        "side + side + top",
    )
    assert (b["projected_area_mm2"], b["formula"]) == (
        pytest.approx(2 * 700 / 4 + 100),
        "2 x mean of 3 sides + top",
    )
    assert c["projected_area_mm2"] == pytest.approx(50 + 70 + 10)
    assert (d["projected_area_mm2"], "top_z900.png has no scale" in d["reason"]) == (None, True)
    assert {(row["view"], row["um_per_px"]) for row in (a, b, c, d)} == {(None, None)}
    with pytest.raises(phenoscale.UsageError, match="2 zooms"):
        visits({}, calibration=None, um_per_px=500)


def test_a_missing_or_failed_view_gives_null_until_it_arrives(visits, tmp_path):
    areas = three("a_2026-03-01-2359")
    late = {"a_2026-03-02-0001_top": areas.pop("a_2026-03-01-2359_top")}
    (visit,) = visits(areas)
    assert (visit["projected_area_mm2"], visit["reason"]) == (None, "its top view is missing.")
    shutil.rmtree(tmp_path / "images")
    (visit,) = visits(late)
    assert (visit["projected_area_mm2"], visit["date"]) == (350, "2026-03-01")
    broken = save(tmp_path / "images/a_2026-03-02-0002_side45.png", np.zeros((9, 9), np.uint8))
    save(tmp_path / "images/b_2026-03-02-0002_side0.png", np.full((9, 9), 200, np.uint8))
    one, other = sorted(visits({}), key=lambda row: row["plant"])
    assert (one["projected_area_mm2"], other["projected_area_mm2"]) == (None, None)
    assert one["reason"].startswith(f"{broken.name} could not be measured")
    assert statuses(phenoscale.open(tmp_path / "out"))["b_2026-03-02-0002_side0.png"] == "failed"


def test_visits_are_told_apart_by_snapshot_or_by_time(visits, tmp_path):
    areas = three("a_2026-03-01-0900") | three("a_2026-03-01-0905") | three("a_2026-03-01-1500")
    assert [row["projected_area_mm2"] for row in visits(areas)] == [350] * 3
    listed = [
        {"file": f"images/{n}.png", "plant": "a", "snapshot": n[13:17], "view": n[18:], "frame": n}
        for n in areas
    ]
    by_snapshot = visits({}, pattern=None, manifest=write(tmp_path / "m.csv", listed))
    assert [(row["snapshot"], row["projected_area_mm2"]) for row in by_snapshot] == [
        ("0900", 350),
        ("0905", 350),
        ("1500", 350),
    ]
    (muddled,) = visits({}, pattern="{plant}_*_{view}")
    assert "same view twice" in muddled["reason"]


def test_growth_and_biomass_from_a_store(visits, tmp_path):
    areas, harvest = {}, []
    for plant in range(12):
        for day in range(0, 12, 2):
            size = round((300 + 60 * plant) * np.exp(0.15 * day))
            areas |= three(
                f"p{plant}_{date(2026, 3, 1) + timedelta(day)}-0900", (size, size, 2 * size)
            )
            if day == 4 + 2 * (plant % 4):
                weight = 0.625 * size * (0.5 + 0.05 * (20 + day))
                harvest.append(
                    {
                        "Plant": f"p{plant}",
                        "Harvest date": date(2026, 3, 2) + timedelta(day),
                        "Dry weight (mg)": weight,
                    }
                )
    plants = [
        {"plant": f"p{n}", "sowing_date": "2026-02-09 09:00", "treatment": "AB"[n % 2]}
        for n in range(12)
    ]
    table = visits(areas, metadata=write(tmp_path / "plants.csv", plants))
    assert [row["rgr"] for row in table] == pytest.approx([0.15] * 72, rel=0.01)
    assert {row["age"] - row["days"] for row in table} == {20}

    harvest.append(harvest[0] | {"Plant": "p99"})
    store, model = tmp_path / "out", tmp_path / "model"
    fit = phenoscale.fit_biomass(
        write(tmp_path / "h.csv", harvest), store=store, out=model, traits=[]
    )
    assert fit.notices == ["Left out, as the store has no such plant (1): p99"]
    assert fit.model.curves["age"].coefficients == pytest.approx([0, 0.5, 0.05], abs=1e-6)
    phenoscale.predict_biomass(store, model=model, to=tmp_path / "p.csv")
    predicted = read(tmp_path / "p.csv")
    expected = [row["projected_area_mm2"] * (0.5 + 0.05 * row["age"]) for row in table]
    assert [float(row["predicted_dry_weight_mg"]) for row in predicted] == pytest.approx(expected)
    assert {row["extrapolated"] for row in predicted if float(row["age"]) < 24} == {"true"}


def test_training_changes_both_networks_and_keeps_them_useful(tmp_path):
    view = tidy_view(3, 0.7)
    save(tmp_path / "images/a.png", view.image)
    save(tmp_path / "masks/a.png", view.targets[..., 0] > 127)
    given = {"images": tmp_path / "images", "masks": tmp_path / "masks"}
    before = phenoscale.evaluate("shoot", **given).foreground_iou
    model = phenoscale.train("shoot", out=tmp_path / "m.safetensors", minutes=0.3, **given).model
    old, new = (find_model(name, "shoot").weights() for name in ("shoot", model))
    assert {n.split(".")[0] for n in old if (old[n] != new[n]).any()} == {"coarse", "fine"}
    assert phenoscale.evaluate("shoot", model=model, **given).foreground_iou > max(
        0.5, before - 0.1
    )
