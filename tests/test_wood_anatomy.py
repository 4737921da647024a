"""Rings and vessels from known geometry, and against ROXAS and ROXAS AI."""

import csv
import json

import cv2
import numpy as np
import pytest
from sections import measured, read
from skimage.draw import disk, ellipse
from skimage.measure import label, regionprops

from phenoscale.measure import anatomy
from phenoscale.measure.evolution import pruned_lines
from phenoscale.schema.errors import ImageError


def table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def column(rows, name):
    return np.array([row[name] for row in rows], float)


def drawn(mask, lines=(), um_per_px=2, missing=(), pith=None, **settings):
    """The rings and vessels of a mask of lumens, with these lines as its boundaries."""
    mask = mask.astype(np.uint8)
    correction = {"lines": [np.asarray(own).tolist() for own in lines], "missing": list(missing)}
    image = np.zeros((*mask.shape, 3), np.uint8)
    return measured(image, um_per_px, mask, correction | {"pith": pith}, **settings)[1:]


def dotted(shape):
    """Small lumens all over, so that all of it is wood."""
    mask = np.zeros(shape, bool)
    mask[::40, ::40] = mask[-1, ::40] = mask[::40, -1] = mask[-1, -1] = True
    return mask


def test_the_cell_formulas_reproduce_roxas(data):
    rows = table(data / "wood/beech/HOF_FASY_Output_Cells.first6rows.tsv")
    area, aspect = column(rows, "LA"), column(rows, "ASP")
    assert anatomy.hydraulic_diameter(area, aspect) == pytest.approx(column(rows, "DH"), rel=0.005)
    assert anatomy.conductivity(area, aspect) / column(rows, "KH") == pytest.approx(1, rel=0.005)


def test_the_ring_formulas_reproduce_roxas(data):
    for row in table(data / "wood/beech/HOF_FASY_Output_Rings.txt"):
        area, count, lumens, flow = (float(row[name]) for name in ("RA", "CNO", "CTA", "KH"))
        expected = [float(row[name]) for name in ("CD", "RCTA", "KS")]
        own = anatomy.densities(area, count, lumens, flow)
        assert list(own.values()) == pytest.approx(expected, rel=0.005)


def test_roxas_ais_cells_fall_in_its_rings(data):
    stem = data / "wood/roxas_ai/conifer_sample"
    mask, pixel = read(f"{stem}.cells.png")[..., 0] > 0, 1 / 2.2675
    lines = table(stem.with_suffix(".rings_table.txt"))
    rings, ours = drawn(
        mask, [np.fliplr(json.loads(r["boundary_coordinates"])) for r in lines], pixel
    )
    assert [(ring["pith"], ring["anatomy"]) for ring in rings] == [("top", "conifer")] * 4
    widths = [ring["width_px"] * pixel for ring in rings[1:3]]
    assert widths == pytest.approx([float(r["ring_angle_width"]) for r in lines[1:]], rel=0.005)

    parts, centres = (
        label(mask, connectivity=1),
        column(ours, "centre_y") + 1j * column(ours, "centre_x"),
    )
    assert sorted(column(ours, "area_px")) == sorted(np.bincount(parts.ravel())[1:])
    agreeing, polygons = [], []
    for cell in table(stem.with_suffix(".cells_table.txt")):
        y, x = json.loads(cell["centroid"].replace("(", "[").replace(")", "]"))
        own = ours[np.abs(centres - complex(y, x)).argmin()]
        if cell["bot_ring_id"]:
            agreeing.append(own["ring"] == float(cell["bot_ring_id"]) + 1)
            # It rounds centres down to whole pixels, which can take one back over a line.
            assert agreeing[-1] or own["radial_distance_px"] < 1.5
        lumen = parts == own["vessel"]  # its areas are of the polygon through the pixel centres
        outline = cv2.findContours(np.uint8(lumen), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0]
        polygons.append(cv2.contourArea(outline) * pixel**2 / float(cell["lumen_area"]))
        assert own["area_px"] == lumen.sum()
    assert (len(agreeing), sum(agreeing)) == (158, 157)
    assert np.quantile(np.abs(np.subtract(polygons, 1)), 0.8) < 0.01


@pytest.mark.parametrize("angle", [0, 17, 45, 90, 128])
def test_widths_are_measured_across_oblique_rings(angle):
    across, middle = np.exp(1j * np.radians(angle)), 450 + 450j
    ends = [middle + across * (depth + np.array([-700j, 700j])) for depth in (-200, -50, 20, 210)]
    pith = middle - 400 * across
    lines = [np.column_stack([own.real, own.imag]) for own in ends]
    rings, vessels = drawn(dotted((900, 900)), lines, pith=[pith.real, pith.imag])
    assert [ring["incomplete"] for ring in rings] == [True, False, False, False, True]
    assert column(rings[1:-1], "width_px") == pytest.approx([150, 70, 190], abs=0.3)
    assert sum(column(rings, "area_px")) == 900 * 900
    depths = (
        (column(vessels, "centre_x") + 1j * column(vessels, "centre_y") - middle) / across
    ).real
    clear = np.abs(depths[:, None] - [-200, -50, 20, 210]).min(1) > 0.5
    expected = np.searchsorted([-200, -50, 20, 210], depths) + 1
    np.testing.assert_array_equal(column(vessels, "ring")[clear], expected[clear])
    second = column(vessels, "ring") == 2
    assert column(vessels, "radial_percent")[second] == pytest.approx(
        (depths[second] + 200) / 1.5, abs=0.4
    )


def test_closed_rings_have_the_widths_and_areas_of_their_circles():
    turn = np.exp(1j * np.linspace(1, 1 + 2 * np.pi, 200))
    circles = [
        centre + radius * turn
        for centre, radius in ((500 + 480j, 90), (505 + 480j, 200), (510 + 470j, 420))
    ]
    rings, _ = drawn(
        dotted((1000, 1000)), [np.column_stack([c.real, c.imag]) for c in circles[::-1]]
    )
    assert [ring["pith"] for ring in rings] == ["centre"] * 4
    assert column(rings[1:3], "width_px") == pytest.approx([110, 220], rel=0.005)
    areas = np.pi * np.diff(np.square([0, 90, 200, 420]))
    assert column(rings[:3], "area_px") == pytest.approx(areas, rel=0.005)
    assert (rings[1]["min_width_px"], rings[1]["max_width_px"]) == pytest.approx((105, 115), abs=1)


@pytest.mark.parametrize("chunk", [128, 2048])
def test_each_lumen_is_counted_once_and_whole(chunk):
    rng, mask = np.random.default_rng(0), np.zeros((700, 600), bool)
    mask[ellipse(300, 300, 190, 120)] = True  # far larger than a chunk with its usual halo
    for y, x in rng.integers(0, 700, (150, 2)):
        mask[ellipse(y, x, *rng.uniform(3, 16, 2), mask.shape, rng.uniform(0, 3))] = True
    _, vessels = drawn(mask, um_per_px=1, chunk=chunk)
    parts = regionprops(label(mask, connectivity=1))
    assert column(vessels, "area_px").tolist() == [part.area for part in parts]
    assert column(vessels, "centre_x") == pytest.approx([part.centroid[1] + 0.5 for part in parts])
    large = [(v, p) for v, p in zip(vessels, parts, strict=True) if p.axis_minor_length > 8]
    assert [v["aspect_ratio"] for v, _ in large] == pytest.approx(
        [p.axis_major_length / p.axis_minor_length for _, p in large], rel=0.01
    )
    at_frame = [0 in p.bbox[:2] or p.bbox[2] == 700 or p.bbox[3] == 600 for p in parts]
    assert [v["cut_by_edge"] for v in vessels] == at_frame


@pytest.mark.parametrize("chunk", [128, 2048])
def test_diameters_conductivity_and_groups_of_drawn_vessels(chunk):
    mask = dotted((640, 520)) & (np.abs(np.arange(640) - 320) > 290)[:, None]
    for centre, radius in (((200, 106), 20), ((200, 150), 20), ((234, 150), 10), ((400, 400), 30)):
        mask[disk(centre, radius)] = True
    mask[ellipse(400, 150, 40, 20)] = True
    lines = [[[0, y], [520, y]] for y in (100, 500)]
    rings, vessels = drawn(mask, lines, 1, pith=[0, 0], chunk=chunk)
    own = [vessel for vessel in vessels if vessel["ring"] == 2]
    assert [vessel["group_size"] for vessel in own] == [3, 3, 3, 1, 1]
    oval, circle = own[3:]
    assert (oval["radial_diameter_px"], oval["tangential_diameter_px"]) == pytest.approx(
        (80, 40), rel=0.01
    )
    poiseuille = np.pi * (circle["diameter_px"] * 1e-6) ** 4 / (128 * 1.002e-9)
    assert circle["conductivity"] / poiseuille == pytest.approx(1, rel=1e-4)
    ring, diameters = rings[1], column(own, "hydraulic_diameter_px")
    assert (ring["grouping_index"], ring["solitary_percent"], ring["mean_group_size"]) == (
        5 / 3,
        40,
        3,
    )
    assert ring["vessel_density_per_mm2"] == pytest.approx(5 / (0.4 * 0.52))
    assert ring["weighted_hydraulic_diameter_px"] == pytest.approx(
        np.average(diameters, weights=diameters**4)
    )
    assert ring["mean_hydraulic_diameter_px"] ** 4 == pytest.approx(np.mean(diameters**4))


def test_a_missing_ring_has_no_width_and_shifts_the_others():
    lines = [[[0, y], [300, y]] for y in (100, 250, 500)]
    rings, vessels = drawn(dotted((610, 300)), lines, missing=[[40, 262]], pith=[0, 600])
    assert [(r["missing"], round(r["width_px"])) for r in rings[1:4]] == [
        (False, 250),
        (True, 0),
        (False, 150),
    ]
    assert [ring["rings_outside"] for ring in rings] == [4, 3, 2, 1, 0]
    assert {vessel["ring"] for vessel in vessels} == {1, 2, 4, 5}


def test_lines_that_cross_are_refused():
    with pytest.raises(ImageError, match="crosses another"):
        drawn(dotted((600, 400)), [[[0, 200], [400, 400]], [[0, 400], [400, 200]]])


def test_skeleton_evolution_removes_the_branches_that_add_little():
    mask = np.zeros((200, 300), bool)
    mask[98:105, 10:290] = mask[88:100, 60:65] = mask[40:100, 200:205] = True  # 50 and 290 px more
    assert [len(pruned_lines(mask, least)) for least in (0, 30, 100, 400)] == [5, 5, 3, 1]
    (trunk,) = pruned_lines(mask, 400)
    assert np.abs(trunk[:, 0] - 101).max() <= 1
    assert np.ptp(trunk[:, 1]) > 268
    assert not pruned_lines(mask, 5000)
