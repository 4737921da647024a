"""Leaf traits against ImageJ, scikit-image and known geometry."""

import colorsys
import csv
import math

import cv2
import drawn
import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology

from phenoscale.measure import imagej
from phenoscale.measure.margin import count_teeth
from phenoscale.measure.petiole import measure_petiole
from phenoscale.measure.skeleton import thin
from phenoscale.measure.veins import measure_veins

ANGLES = [0, 3, 11, 22.5, 30, 45, 58, 77, 90, 134]
WHOLE = np.ones((drawn.SIZE, drawn.SIZE), bool)
IMAGEJ = {
    "area": "area_px", "perimeter": "perimeter_px", "major": "major_axis_px",
    "minor": "minor_axis_px", "feret_max": "max_feret_px", "feret_min": "min_feret_px",
}  # fmt: skip


@pytest.mark.parametrize("table", ["imagej", "imagej_holes_filled"])
def test_blade_shape_is_imagejs(data, table):
    folder = data / "leaf/grapevine_scans"
    expected = list(csv.DictReader((folder / f"expected/{table}.csv").read_text().splitlines()))
    assert len(expected) == 4
    for row in expected:
        mask = cv2.imread(str(folder / "blade" / row.pop("file")), cv2.IMREAD_GRAYSCALE) > 0
        mask = ndimage.binary_fill_holes(mask) if "filled" in table else mask
        shape = imagej.measure_shape(mask, imagej.outer_outlines(mask))
        for name, value in row.items():
            assert shape[IMAGEJ.get(name, name)] == pytest.approx(float(value), rel=1e-3), name


def test_outlines_enclose_each_part_with_its_holes():
    mask = ndimage.uniform_filter(np.random.default_rng(0).random((90, 120)), 2) > 0.58
    areas = [cv2.contourArea(o.astype(np.int32)) for o in imagej.outer_outlines(mask)]
    parts, _ = ndimage.label(ndimage.binary_fill_holes(mask), np.ones((3, 3)))
    assert sorted(areas) == sorted(np.bincount(parts.ravel())[1:])


def test_the_mean_hue_of_a_red_leaf_is_red():
    image = np.array([[(200, 30, 50), (200, 60, 30)]], np.uint8)
    colour = imagej.measure_colour(image, np.ones((1, 2), bool))
    hsv = np.array([colorsys.rgb_to_hsv(*pixel) for pixel in image[0] / 255]) * 255
    assert colour["hue"] == pytest.approx((hsv[:, 0].sum() - 255) / 2, abs=1)
    assert [colour["saturation"], colour["brightness"]] == pytest.approx(hsv[:, 1:].mean(0), abs=1)
    assert [colour[name] for name in ("red", "green", "blue")] == [200, 45, 40]


@pytest.mark.parametrize("blur", [1, 2, 9])
def test_thinning_is_scikit_images(blur):
    mask = ndimage.uniform_filter(np.random.default_rng(blur).random((150, 200)), blur) > 0.49
    np.testing.assert_array_equal(thin(mask)[1:-1, 1:-1], morphology.thin(mask))


@pytest.mark.parametrize("degrees", ANGLES)
@pytest.mark.parametrize("width", [2, 3, 4.5, 9])
def test_a_lattice_measures_the_same_at_any_angle(width, degrees):
    segments = drawn.lattice(width)
    mask = drawn.lines(segments, degrees)
    row = measure_veins(mask, WHOLE, None)
    assert row["length_px"] == pytest.approx(drawn.length(segments), rel=0.01)
    assert row["mean_diameter_px"] == pytest.approx(width, abs=0.5)
    counts = [row[name] for name in ("branch_points", "free_ends", "areoles", "components")]
    assert counts == [25, 20, 16, 1]
    assert row["areole_median_area_px"] == pytest.approx((80 - width) ** 2, rel=0.015)
    assert row["area_px"] == mask.sum()
    assert "thin_length_px" not in row


@pytest.mark.parametrize("degrees", ANGLES)
def test_a_branched_network_falls_into_its_classes(degrees):
    segments = drawn.feather()
    row = measure_veins(drawn.lines(segments, degrees), WHOLE, (3.75, 8))
    assert row["length_px"] == pytest.approx(drawn.length(segments), rel=0.01)
    assert (row["branch_points"], row["free_ends"], row["areoles"]) == (20, 22, 0)
    for name, width in (("thin", 2.5), ("medium", 5), ("thick", 12)):
        own = drawn.length([segment for segment in segments if segment[2] == width])
        length = row[f"{name}_length_px"]
        assert length == pytest.approx(own, rel=0.04)
        assert row[f"{name}_area_px"] / length == pytest.approx(width, abs=0.51)
        assert row[f"{name}_share"] == pytest.approx(length / row["length_px"])
        diameter = math.sqrt(4 / math.pi * row[f"{name}_volume_px"] / length)
        assert diameter == pytest.approx(width, abs=0.51)
        assert row[f"{name}_surface_area_px"] / length / math.pi == pytest.approx(width, abs=0.51)
    assert row["max_diameter_px"] == pytest.approx(12, abs=1)


def test_stepwise_length_has_the_known_bias():
    row = measure_veins(drawn.lines([(-300, 300, 3)], 22.5), WHOLE, None)
    bias = math.cos(math.pi / 8) + (math.sqrt(2) - 1) * math.sin(math.pi / 8)
    assert row["stepwise_length_px"] == pytest.approx(600 * bias, rel=0.005)
    assert row["length_px"] == pytest.approx(600, rel=0.005)


def test_a_ring_has_no_ends_and_a_hole_is_no_areole():
    radius = np.abs(drawn.plane(0))
    ring = np.abs(radius - 200) < 2
    row = measure_veins(ring, WHOLE, None)
    assert row["length_px"] == pytest.approx(400 * math.pi, rel=0.005)
    assert (row["free_ends"], row["branch_points"], row["areoles"]) == (0, 0, 1)
    assert measure_veins(ring, radius > 20, None)["areoles"] == 0


def test_no_veins_have_no_length_and_no_diameter():
    row = measure_veins(~WHOLE, WHOLE, (2, 5))
    assert (row["length_px"], row["density"], row["branch_points"]) == (0, 0, 0)
    assert row.get("mean_diameter_px") is row["thin_share"] is None


@pytest.mark.parametrize("degrees", ANGLES)
@pytest.mark.parametrize(("count", "depth"), [(0, 0), (9, 60), (24, 14), (70, 6)])
def test_teeth_are_counted_at_any_angle(count, depth, degrees):
    (outline,) = imagej.outer_outlines(drawn.toothed(count, degrees, depth * 0.8))
    assert count_teeth(outline) == count


@pytest.mark.parametrize("degrees", ANGLES)
@pytest.mark.parametrize(("radius", "sweep", "width"), [(250, 1.9, 14), (3000, 0.15, 25)])
def test_a_petiole_is_measured_along_its_curve(radius, sweep, width, degrees):
    mask = drawn.arc(radius, sweep, width, degrees)
    row = measure_petiole(mask, imagej.outer_outlines(mask))
    assert row["curve_length_px"] == pytest.approx(radius * sweep, rel=0.01)
    assert row["length_px"] == pytest.approx((2 * radius + width) * math.sin(sweep / 2), rel=0.01)
    assert row["width_px"] == pytest.approx(width, abs=0.5)
    assert row["volume_px"] == pytest.approx(math.pi / 4 * width**2 * radius * sweep, rel=0.04)


def test_a_petioles_width_is_that_of_its_middle():
    at = drawn.plane(20)
    mask = (np.abs(at.real) < 250) & (np.abs(at.imag) < 6 + 14 * (at.real / 250) ** 4)
    assert measure_petiole(mask, imagej.outer_outlines(mask))["width_px"] == pytest.approx(
        12, abs=0.5
    )
