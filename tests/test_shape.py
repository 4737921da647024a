import csv
import tracemalloc

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import draw, measure
from support import by_name, save

from phenoscale.measure.shape import measure_shape
from phenoscale.recipes.rosette.traits import ARADEEPOPSIS

REGIONPROPS = {
    "area": "area",
    "filled_area": "area_filled",
    "convex_area": "area_convex",
    "equivalent_diameter": "equivalent_diameter_area",
    "major_axis_length": "axis_major_length",
    "minor_axis_length": "axis_minor_length",
    "perimeter": "perimeter",
    "eccentricity": "eccentricity",
    "extent": "extent",
    "solidity": "solidity",
}


@pytest.mark.parametrize("seed", range(40))
def test_shapes_agree_with_scikit_image(seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=rng.integers(8, 90, 2)), rng.uniform(0, 4))
    mask = field > np.percentile(field, rng.uniform(20, 95))
    (expected,), found = measure.regionprops(mask.astype(int)), measure_shape(mask)
    for ours, theirs in REGIONPROPS.items():
        assert found[ours] == pytest.approx(expected[theirs], rel=1e-7), ours


@pytest.mark.parametrize("degrees", range(0, 180, 7))
def test_small_ellipses_have_their_lengths_at_every_angle(degrees):
    mask = np.zeros((80, 80), bool)
    mask[draw.ellipse(40.3, 39.6, 25, 9, rotation=np.radians(degrees))] = True
    shape = measure_shape(mask)
    assert shape["major_axis_length"] == pytest.approx(50, abs=1)
    assert shape["minor_axis_length"] == pytest.approx(18, abs=1)


def test_a_line_has_no_aspect_ratio():
    shape = measure_shape(np.eye(9, dtype=bool))
    assert (shape["area"], shape["minor_axis_length"], shape["aspect_ratio"]) == (9, 0, None)


def test_a_sprawling_region_takes_a_few_bytes_a_pixel():
    mask = np.zeros((13200, 10200), np.uint8)
    cv2.rectangle(mask, (100, 100), (10099, 13099), 1, 1)
    tracemalloc.start()
    shape = measure_shape(mask.view(bool))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shape["area"] == 2 * (10000 + 13000) - 4
    assert shape["filled_area"] == shape["convex_area"] == 10000 * 13000
    assert peak < 4 * mask.size


def test_all_78_traits_match_aradeepopsis(data, run, tmp_path):
    root = data / "rosette"
    with open(root / "aradeepopsis/expected/traits.csv") as file:
        expected = list(csv.DictReader(file))
    found = {}
    for name in ("aradeepopsis", "latrobe"):
        results = run(root / name / "images", masks=root / name / "masks", out=tmp_path / name)
        found |= {file.rpartition(".")[0]: row for file, row in by_name(results).items()}
    assert (len(expected), len(ARADEEPOPSIS)) == (5, 78)
    for theirs in expected:
        (ours,) = (row for stem, row in found.items() if stem in theirs["file"])
        for trait in ARADEEPOPSIS:
            text = theirs[trait.name]
            value = None if text == "nan" else pytest.approx(float(text), rel=1e-6)
            assert ours[trait.name] == value, trait.name


@pytest.mark.parametrize(
    ("settings", "areas", "shares"),
    [
        ({}, (400, 100, 200, 300), (1 / 6, 2 / 6, 3 / 6)),
        ({"include_senescent": True}, (600, 100, 200, 300), (1 / 6, 2 / 6, 3 / 6)),
        ({"classes": 2}, (400, 400, 200, None), (4 / 6, 2 / 6, None)),
        ({"classes": 1}, (400, 400, None, None), (1, None, None)),
    ],
)
def test_the_papers_simpler_models(run, tmp_path, settings, areas, shares):
    classes = np.zeros((100, 100), np.uint8)
    classes[20:30, 20:30], classes[30:50, 20:30], classes[50:80, 20:30] = 1, 2, 3
    save(tmp_path / "masks/a.png", classes)
    save(tmp_path / "images/a.png", np.full((100, 100, 3), (50, 100, 25), np.uint8))
    row = by_name(run(tmp_path / "images", masks=tmp_path / "masks", dpi=254, **settings))["a.png"]
    regions = ("plant_region", "class_norm", "class_senesc", "class_antho")
    assert tuple(row[f"{region}_area"] for region in regions) == areas
    assert tuple(row[f"{region}_share"] for region in regions[1:]) == pytest.approx(shares)
    assert row["plant_region_area_mm2"] == pytest.approx(areas[0] / 100)
    assert row["plant_region_perimeter_mm"] == pytest.approx(row["plant_region_perimeter"] / 10)
    assert row["plant_region_blue_green_ratio"] == 0.25
