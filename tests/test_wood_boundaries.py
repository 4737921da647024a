"""Finding and joining ring boundaries, on drawn fragments and on simulated and real sections."""

import cv2
import numpy as np
import pytest
import sections
from sections import PIXEL, measured, networks, read, simulated
from support import iou

from phenoscale.recipes.wood.settings import WoodSettings
from phenoscale.schema.errors import ImageError
from phenoscale.schema.scan import Box
from phenoscale.segment.boundaries import BRIDGED, SEEN, Boundaries
from phenoscale.segment.joining import join
from phenoscale.segment.overlap import chances_in
from phenoscale.segment.resampling import reader, resample
from phenoscale.segment.tracks import Fragment
from phenoscale.segment.unrolling import unroll
from phenoscale.simulate.wood.section import Stem
from phenoscale.workflows.labelled import Worst
from phenoscale.workflows.wood_scores import score_lumens, score_rings


def joined(lines, size):
    fragments = [Fragment(line, np.full(len(line), 0.9), 0 * line) for line in lines]
    return join(unroll(lines, size), fragments, None, 0.3)


def broken(rng, line, gaps, longest):
    """Pieces of a line, some of them reversed."""
    cuts = np.sort(rng.choice(np.arange(20, len(line) - 60, longest + 15), gaps, replace=False))
    starts = [0, *(cuts + rng.integers(3, longest, gaps))]
    return [line[a:b][:: rng.choice([1, -1])] for a, b in zip(starts, [*cuts, None], strict=True)]


@pytest.mark.parametrize("seed", range(4))
def test_fragments_of_narrow_wavy_rings_are_joined_in_order(seed):
    rng, x = np.random.default_rng(seed), np.arange(0, 2400, 3.0)
    depths = 500 + np.cumsum(rng.uniform(35, 120, 14))
    true = [x + 1j * (depth + 60 * np.sin(x / 300) + 0.2 * x) for depth in depths]
    pieces = [piece for line in true for piece in broken(rng, line, 5, 70)]
    pieces = [
        part for p in pieces for part in (p[p.real < 1200], p[p.real > 1330]) if len(part) > 3
    ]
    strays = [complex(*rng.uniform(0, 400, 2)) + np.arange(0, 150, 3) for _ in range(3)]
    found = joined(
        [pieces[i] for i in rng.permutation(len(pieces))] + strays, 2400 + 3000j
    ).boundaries
    assert len(found) == 14
    assert (np.diff(found.depths, axis=0) >= 0).all()
    for number, line in enumerate(true):
        points, states = found.points(number), found.states[number]
        errors = np.abs(points.imag - np.interp(points.real, line.real, line.imag))
        assert errors[states > 0].max() < 12
        assert (states[np.abs(points.real - 1265) < 50] == BRIDGED).all()
        assert found.confidences[number] == pytest.approx(
            0.9 * (states == SEEN).sum() / (states > 0).sum(), abs=0.03
        )


def test_arcs_close_into_rings_about_an_eccentric_pith():
    rng, turn = np.random.default_rng(1), np.exp(1j * np.linspace(0, 2 * np.pi, 2500))
    true = [
        2000 + 2100j + 0.15 * r + r * (turn + 0.08 * turn.conj()) for r in (400, 480, 900, 1500)
    ]
    found = joined([p for line in true for p in broken(rng, line, 9, 130)], 4400 + 4200j).boundaries
    assert len(found) == 4
    again = Boundaries.from_note(found.to_note(2), 4400 + 4200j, 2)
    assert np.abs(again.depths - found.depths).max() < 1.5
    assert (again.states != found.states).mean() < 0.01
    for number, line in enumerate(true):
        assert np.abs(found.points(number)[::5, None] - line).min(1).max() < 20
        assert found.states[number].all()


@pytest.mark.parametrize("step", [0.29, 1.5, 1.85, 3.7])
def test_a_resampled_pixel_does_not_depend_on_its_box(step):
    image = simulated("conifer", 0, (600, 500))[0]
    whole = Box.of([round(n / step) for n in (600, 500)])
    full, box = resample(reader(image), Box.of((600, 500)), whole, step), Box(37, 51, 120, 133)
    np.testing.assert_array_equal(
        resample(reader(image), Box.of((600, 500)), box, step), full[box.within()]
    )
    method = cv2.INTER_AREA if step > 1 else cv2.INTER_LINEAR
    expected = cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=method)
    assert np.abs(full - expected.astype(float)).mean() < 4


def test_the_papers_tiles_give_their_centres_and_flips_their_maximum():
    image, network = simulated("beech", 1, (384, 320), 3.26, ring_width=300)[0], networks()["rings"]
    paper = WoodSettings(**WoodSettings.expanded({"preset": "paper"}))
    assert (paper.tile, paper.overlap, paper.flips, paper.threshold, paper.prune) == (
        256,
        0.9,
        8,
        0.2,
        100,
    )
    box = Box(128, 128, 160, 160)
    own = chances_in(
        network, reader(image), Box.of(image.shape), box, tile=256, overlap=0.9, flips=8
    )
    tile, poses = image[28:284, 28:284], []  # about the cell from 144 to 168
    for turns in range(4):
        for flip in (np.asarray, np.fliplr):
            chances = network.chances(np.ascontiguousarray(np.rot90(flip(tile), turns)))[0]
            poses.append(flip(np.rot90(chances, -turns)))
    np.testing.assert_array_equal(own[0][0, 16:, 16:], np.max(poses, 0)[116:132, 116:132])


def test_real_conifers(data):
    scored = sections.real(data), WoodSettings(), networks(), Worst(None), []
    rings = score_rings(*scored)
    assert (rings.found, rings.missed, rings.false) == (9, 0, 0)
    assert rings.mean_distance_px < 20
    assert score_lumens(*scored).iou > 0.9


@pytest.mark.parametrize(
    ("angle", "fill", "pith"),
    [(90, 0, "left"), (180, 0, "bottom"), (-65, 0, "right"), (20, 255, "top")],
)
def test_a_real_strip_may_lie_any_way_amid_fill(data, angle, fill, pith):
    image = read(data / "wood/roxas_ai/conifer_sample.scan.jpg")
    turn = cv2.getRotationMatrix2D((250, 1250), angle, 1)
    turn[:, 2] += (1150, 150)
    _, rings, _ = measured(cv2.warpAffine(image, turn, (2800, 2800), borderValue=[fill] * 3), 0.441)
    assert [ring["pith"] for ring in rings] == [pith] * 4
    assert [ring["width_px"] for ring in rings[1:3]] == pytest.approx(
        [882, 747], rel=0.02
    )  # ROXAS AI's
    lost = 0.1 if fill else 0.05  # a cell that is open to a white ground is part of that
    assert sum(ring["area_px"] for ring in rings) == pytest.approx(500 * 2500, rel=lost)


def test_a_real_stem_has_closed_rings_between_pith_and_bark(data):
    frame, rings, vessels = measured(read(data / "wood/stem/stem.png"), 11.3)
    assert [(ring["pith"], ring["incomplete"]) for ring in rings] == [("centre", False)] * 3
    along = frame.layers["rings"][440, [505, 580, 650, 800, 920, 1010]]  # the half never trained on
    assert along.tolist() == [0, 1, 2, 3, 0, 0]
    assert not vessels
    assert {(ring.get("vessel_count"), ring.get("lumen_percent")) for ring in rings} == {
        (None, None)
    }


def test_a_real_beech_crop_has_one_whole_ring(data):
    _, rings, _ = measured(read(data / "wood/beech/beech_crop.png"), 3)  # its scale is a guess
    assert [(r["incomplete"], r["pith"], r["anatomy"]) for r in rings] == [
        (incomplete, "left", "hardwood") for incomplete in (True, False, True)
    ]
    assert rings[1]["width_px"] == pytest.approx(282, abs=5)


def test_simulated_beech_keeps_its_vessels_in_their_rings():
    examples = [sections.example("beech", seed, (2000, 900), ring_width=600) for seed in range(4)]
    scored = examples, WoodSettings(), networks(), Worst(None), []
    rings = score_rings(*scored)
    assert rings.found > 8
    assert (rings.missed, rings.false) == (0, 0)
    assert rings.misassigned_per_ring < 0.5
    assert score_lumens(*scored).iou > 0.9


def test_fibres_are_not_counted_as_vessels():
    image, _ = simulated("ring-porous", 105, (3000, 900), ring_width=755, hard=True)
    frame, rings, vessels = measured(image[:1200])
    assert rings[0]["anatomy"] == "hardwood"
    assert min(vessel["area_px"] for vessel in vessels) * PIXEL**2 >= 100
    marked = cv2.connectedComponents(frame.layers["lumens"], connectivity=4)[0] - 1
    assert len(measured(image[:1200], smallest_vessel_um2=0)[2]) == marked >= len(vessels)


def test_a_simulated_stem_matches_its_truth():
    stem = Stem((2100, 2050), pith=250, wood=1200, bark=350)
    image, section = simulated("conifer", 3, (1400, 1400), 3, stem=stem, ring_width=350)
    frame, rings, _ = measured(image, 3)
    assert not any(ring["incomplete"] for ring in rings)
    true = section.rings()
    assert len(rings) == true.max()
    assert min(iou(frame.layers["rings"] == n, true == n) for n in range(1, len(rings) + 1)) > 0.85


@pytest.mark.parametrize("kind", ["conifer", "beech"])
def test_a_tear_is_no_boundary_no_vessel_and_no_width(kind):
    image, section = simulated(kind, 2, (1600, 700), ring_width=700)
    _, before, _ = measured(image)
    at = int(np.flatnonzero(section.rings()[:, 350] == 3).mean())
    edge = at + (12 * np.sin(np.arange(700) / 40) + 4 * np.sin(np.arange(700) / 7)).astype(int)
    torn = np.full((1680, 700, 3), np.median(image[section.lumens == 255], 0), np.uint8)
    for x, y in enumerate(edge):
        torn[:y, x], torn[y + 80 :, x] = image[:y, x], image[y:, x]
    frame, after, _ = measured(torn)
    assert len(after) == len(before)
    assert not frame.layers["lumens"][edge + 40, np.arange(700)].any()
    (broken_ring,) = (ring for ring in after if ring["torn"])
    assert broken_ring["width_px"] == pytest.approx(
        before[broken_ring["ring"] - 1]["width_px"], abs=30
    )


def test_no_boundary_and_no_wood_are_told_apart(data):
    _, (ring,), vessels = measured(read(data / "wood/conifer/images/008.jpg"), 0.44)
    assert (ring["incomplete"], ring["width_px"], ring["rings_outside"]) == (True, None, None)
    assert "no boundary" in ring["doubt"]
    assert ring["vessel_count"] == len(vessels) > 300
    for shape in ((900, 700, 3), (9, 5, 3)):
        assert measured(np.full(shape, 235, np.uint8))[1:] == ([], [])


def test_rings_that_run_both_ways_leave_the_pith_doubtful():
    image = simulated("conifer", 1, (1200, 500), ring_width=400)[0]
    _, rings, vessels = measured(np.vstack([image[::-1], image]))
    assert {(ring["pith"], ring["rings_outside"]) for ring in rings} == {(None, None)}
    assert "both ways" in rings[0]["doubt"]
    assert {vessel["radial_percent"] for vessel in vessels} == {None}
    assert measured(image, pith="bottom")[1][0]["pith_from"] == "setting"
    assert "other axis" in measured(image, pith="left")[1][0]["doubt"]


def test_sections_side_by_side_and_impossible_scales_are_refused():
    image = simulated("conifer", 1, (1200, 500), ring_width=400)[0]
    with pytest.raises(ImageError, match="side by side"):
        measured(np.hstack([image, np.full_like(image, 238), image[::-1]]))
    with pytest.raises(ImageError, match="Check --um-per-px"):
        measured(image, PIXEL * 1000)
