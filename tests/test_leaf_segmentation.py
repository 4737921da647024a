"""The tracer, the grower and the finding of leaves, with the shipped model."""

from collections import defaultdict

import cv2
import numpy as np
import pytest
import torch
from scans import measured, networks, scan
from skimage import draw
from support import iou

from phenoscale.models import leaf_task
from phenoscale.recipes import in_memory
from phenoscale.recipes.leaf import RECIPE
from phenoscale.recipes.leaf.settings import LeafSettings
from phenoscale.recipes.leaf.veins import find_veins
from phenoscale.schema.recipe import Frame
from phenoscale.schema.scan import Box, Step
from phenoscale.segment import growing, tracing
from phenoscale.segment.parts import filled
from phenoscale.segment.trace_tiles import AHEAD
from phenoscale.simulate.scan.leaf import BLADE, STALK
from phenoscale.simulate.scan.scene import scanner_line


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def grown_veins(image, blade, network, **settings):
    """The veins within one blade, and how many rounds they took."""
    frame, steps = Frame(image, layers={"blade": blade.astype(np.uint8)}), []

    def program(sheet):
        inner, replies = find_veins(sheet, [Box.of(blade.shape)]), None
        try:
            while True:
                steps.append(step := inner.send(replies))
                replies = yield step
        except StopIteration as stop:
            return stop.value

    own = in_memory.MemoryScan(frame, LeafSettings(**settings), {"veins": network})
    ((reply,),) = in_memory.run(program, [own])
    return own.piece(reply["piece"]), sum(step.function.__name__ == "grow" for step in steps)


def pixel_by_pixel(image, blade, network, spacing):
    """The paper's procedure: the network runs on a tile of its own for each pixel of the frontier.

    A tile lies on the network's grid, and holds all that its pixel's output depends on.
    """

    def classify(y, x):
        tile = (
            Box(y, x, y + 1, x + 1).grown(network.halo, network.stride).clipped(Box.of(image.shape))
        )
        votes = network.chances(np.ascontiguousarray(image[tile.within()]))
        return votes[:, y - tile.top, x - tile.left].reshape(3, 3)

    seeds = [tuple(at) for at in growing.seeds(Box.of(blade.shape), spacing) if blade[*at]]
    frontier = [at for at in seeds if classify(*at)[1, 1] >= growing.START]
    considered, votes = set(frontier), defaultdict(list)
    while frontier:
        y, x = frontier.pop(0)
        for (down, across), vote in np.ndenumerate(classify(y, x)):
            at = (y + down - 1, x + across - 1)
            votes[at].append(int(vote))
            if vote >= growing.ACCEPT and blade[at] and at not in considered:
                considered.add(at)
                frontier.append(at)
    means = np.zeros(blade.shape, np.uint8)
    for at, own in votes.items():
        means[at] = sum(own) // len(own) * blade[at]
    return means >= growing.best_threshold(means, blade.sum())


def test_growing_over_cached_votes_equals_growing_pixel_by_pixel(data):
    image = read(data / "leaf/zelkova/image.jpg")[1400:1720, 2500:2820].copy()
    blade = np.zeros((320, 320), bool)
    blade[108:150, 170:212] = True  # across a corner where four chunks meet
    expected = pixel_by_pixel(image, blade, networks()["veins"], 8)
    assert 200 < expected.sum() < 900
    for chunk in (64, 1024):
        veins, _ = grown_veins(image, blade, networks()["veins"], chunk=chunk, seed_spacing=8)
        np.testing.assert_array_equal(veins, expected)


class Brightness:
    """A grower whose vote on each pixel is that pixel's own brightness."""

    stride = halo = 2

    def chances(self, image):
        grey, (height, width) = np.pad(image[..., 0], 1), image.shape[:2]
        return np.stack([grey[y : y + height, x : x + width] for y, x in np.ndindex(3, 3)])


def test_a_vein_that_crosses_chunk_borders_many_times_is_followed_to_its_end():
    t = np.linspace(0, 1, 4000)
    spiral = 256 + 256j + (20 + 220 * t) * np.exp(2j * np.pi * 9 * t)
    vein = np.zeros((512, 512), np.uint8)
    cv2.polylines(vein, [np.column_stack([spiral.real, spiral.imag]).astype(np.int32)], False, 1)
    grey = vein * np.uint8(growing.START - 1)  # enough to be accepted, but not to start from
    grey[248:264, 268:284][vein[248:264, 268:284] > 0] = 255
    grey[2, 5:60] = growing.START - 1  # which no seed reaches
    image, blade = np.dstack([grey] * 3), np.ones(grey.shape, bool)
    taken = []
    for chunk in (64, 160, 512):
        veins, rounds = grown_veins(image, blade, Brightness(), chunk=chunk, seed_spacing=2)
        np.testing.assert_array_equal(veins, vein > 0)
        taken.append(rounds)
    assert taken[0] > 100 > taken[1] > taken[2] == 1
    assert grown_veins(image, blade, Brightness(), veins="unet")[0][2, 5:60].all()


def test_the_threshold_has_the_fewest_components_but_is_neither_empty_nor_everything():
    low, middle, high = (growing.THRESHOLDS[i] for i in (0, len(growing.THRESHOLDS) // 2, -1))
    means = np.zeros((100, 100), np.uint8)
    means[::10] = 255
    means[::10, 50] = low  # faint gaps, which the lowest threshold bridges
    assert growing.best_threshold(means, means.size) == low
    assert growing.best_threshold(np.maximum(means, low), means.size) > low
    means[::10] = middle
    means[0, :9] = high
    assert growing.best_threshold(means, means.size) <= middle


def test_the_losses_are_the_papers():
    true = torch.zeros(2, 128, 2)
    off = true.clone()
    off[0, 0, 0] = off[1, -1, 1] = 3
    expected = [9 * (1 + (1 - np.tanh(8 / 128 * i - 4)) / 2) / 128 for i in (1, 128)]
    assert leaf_task.weighted_error(off, true).tolist() == pytest.approx(expected)

    known = torch.full((1, 40, 40, 2), 255, dtype=torch.uint8)
    lamina = known * torch.tensor([0, 1], dtype=torch.uint8)
    losses = [
        leaf_task.grower_loss(torch.logit(torch.full((1, 9, 40, 40), p)), lamina, known)
        for p in (0.2, 0.6)
    ]
    assert losses[1] / losses[0] == pytest.approx(
        0.36 * np.log(0.4) / (0.04 * np.log(0.8)), rel=1e-4
    )
    assert leaf_task.grower_loss(torch.ones(1, 9, 40, 40), lamina, known * 0) == 0


def test_an_outline_is_filled_at_pixel_centres():
    angles = -np.linspace(0, 2 * np.pi, 300, endpoint=False)
    outline = 60.3 + 50.6j + (35 + 9 * np.sin(7 * angles)) * np.exp(1j * angles)
    expected = draw.polygon2mask((100, 120), np.column_stack([outline.imag, outline.real]))
    np.testing.assert_array_equal(tracing.fill(outline, Box(20, 30, 100, 90)), expected[20:, 30:90])


@pytest.mark.parametrize("method", ["tracer", "unet"])
def test_simulated_blades_and_petioles_are_found(method):
    """The simulator also makes torn, bleached and compound leaves, so the median is judged."""
    blades, petioles, methods = [], [], []
    for own in (scan(seed, (1100, 1100), (1, 1)) for seed in range(12)):
        layers, leaves = measured(own.image, blade=method, veins="none")
        methods += [leaf["blade_method"] for leaf in leaves]
        blades.append(iou(layers["blade"] > 0, own.targets[..., BLADE] > 127))
        if (stalk := own.targets[..., STALK] > 127).sum() > 1000:
            petioles.append(iou(layers["petiole"] > 0, stalk))
        assert not (layers["blade"] > 0)[layers["petiole"] > 0].any()
    assert methods.count(method) >= 8
    assert np.median(blades) > 0.985
    assert np.median(petioles) > 0.8


def test_leaves_are_stepped_together_and_each_is_traced_as_it_would_be_alone():
    images, sizes = [scan(seed).image for seed in (2, 5)], []

    def tracer(tiles):
        sizes.append(len(tiles))
        return networks()["tracer"](tiles)

    frames = [Frame(image) for image in images]
    RECIPE.stages[0].run(frames, LeafSettings(veins="none"), networks() | {"tracer": tracer})
    assert sizes[0] == 4
    assert sizes == sorted(sizes, reverse=True)
    for frame, image in zip(frames, images, strict=True):
        np.testing.assert_array_equal(
            frame.layers["blade"], measured(image, veins="none")[0]["blade"]
        )


def test_the_tracer_reads_only_along_the_outline():
    from phenoscale.recipes.leaf.blades import trace
    from phenoscale.recipes.leaf.finding import find_leaves

    own = scan(2, (1500, 1500), (1, 1))
    held = in_memory.MemoryScan(Frame(own.image), LeafSettings(), networks())
    found, seen, pixels = find_leaves(held, None), np.zeros((1500, 1500), bool), held.pixels

    def watched(box, level=0):
        seen[box.within()] = True
        return pixels(box, level)

    held.pixels = watched
    assert "outline" in Step(trace, found, together=True).call([(held, found[0])])[0]
    blade = filled(own.targets[..., BLADE] > 127).view(np.uint8)
    inner = cv2.erode(blade, np.ones((130, 130), np.uint8)) > 0
    assert inner.sum() > 50_000
    assert not seen[inner | (cv2.dilate(blade, np.ones((130, 130), np.uint8)) == 0)].any()


@pytest.mark.parametrize(
    ("step", "fault"), [((1, 0), tracing.STRAYED), ((0.001, 0), tracing.NOT_CLOSED)]
)
def test_a_bad_trace_is_bounded_and_the_unet_stands_in(step, fault):
    calls = []

    def tracer(tiles):
        calls.append(len(tiles))
        if len(calls) < 20:
            return networks()["tracer"](tiles)
        return [np.full((len(tiles), AHEAD, 2), step, np.float32).cumsum(1)]

    image = scan(2).image
    layers, leaves = measured(image, networks() | {"tracer": tracer}, veins="none")
    assert {(leaf["blade_method"], leaf["trace_fault"]) for leaf in leaves} == {("unet", fault)}
    assert (
        len(calls) < 30 + 3 * max(leaf["blade_perimeter_px"] for leaf in leaves) / tracing.ADVANCE
    )
    expected = measured(image, blade="unet", veins="none")[0]["blade"]
    np.testing.assert_array_equal(layers["blade"], expected)


@pytest.mark.parametrize("name", ["1_64", "2_40", "3_70", "4_32"])
def test_ten_leaves_get_ten_rows_in_reading_order(data, name):
    _, leaves = measured(read(data / f"leaf/ten_per_scan/{name}.JPG"), veins="none")
    assert [leaf["centre_y"] > 1100 for leaf in leaves] == [False] * 5 + [True] * 5
    for row in (leaves[:5], leaves[5:]):
        assert all(np.diff([leaf["centre_x"] for leaf in row]) > 300)
    assert {leaf["blade_method"] for leaf in leaves} == {"tracer"}
    assert not any(leaf["cut_by_frame"] or "petiole_area_px" in leaf for leaf in leaves)


@pytest.mark.parametrize(("name", "count"), [("K0130A", 1), ("L0334B", 2), ("L0463A", 4)])
def test_rulers_and_tape_get_no_row(data, name, count):
    image = read(data / f"leaf/grapevine_backlit/images/{name}.JPG")
    assert len(measured(image, veins="none")[1]) == count


@pytest.fixture(scope="module")
def vine(data):
    image = read(data / "leaf/grapevine_scans/images/301_AHMEUR BOU AHMEUR_ID02.jpg")
    return image, measured(image)[1][0]


def test_graph_paper_alone_has_no_leaf(vine):
    assert measured(vine[0][:, :800].copy())[1] == []


def test_a_turned_scan_with_a_white_line_gives_the_same_leaf(vine):
    image, upright = vine
    turn = cv2.getRotationMatrix2D((1740, 1250), 63, 1)
    turned = cv2.warpAffine(
        image, turn, image.shape[1::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT
    )
    turned[:, 1800:1802] = 255
    scanner_line(np.random.default_rng(0), turned[900:1600])
    leaf = max(measured(turned[:, 500:3000].copy())[1], key=lambda leaf: leaf["blade_area_px"])
    bounds = {"blade_area_px": 0.003, "blade_max_feret_px": 0.005, "blade_hole_area_px": 0.05}
    bounds |= {"petiole_curve_length_px": 0.03, "petiole_width_px": 0.05, "vein_density": 0.15}
    for name, bound in bounds.items():
        assert leaf[name] == pytest.approx(upright[name], rel=bound), name


def test_a_hole_is_not_blade_but_a_lesion_is(vine):
    image, before = vine[0].copy(), vine[1]
    cv2.circle(image, (1450, 1250), 30, (238, 228, 226), -1)
    cv2.circle(image, (1950, 1250), 30, (45, 35, 30), -1)
    (after,) = measured(image, veins="none")[1]
    lost = after["blade_hole_area_px"] - before["blade_hole_area_px"]
    assert lost == pytest.approx(np.pi * 30**2, rel=0.1)


def test_a_leaf_that_the_frame_cuts_is_flagged(vine):
    image, whole = vine
    (petiole,), (blade,) = (measured(image[top:].copy(), veins="none")[1] for top in (450, 1200))
    flags = [
        (row["cut_by_frame"], row.get("petiole_cut_by_frame")) for row in (whole, petiole, blade)
    ]
    assert flags == [(False, False), (False, True), (True, None)]


def test_leaves_that_touch_get_a_row_each(data):
    image = read(data / "leaf/ten_per_scan/4_32.JPG")[150:900, 100:1450]
    layers, apart = measured(image.copy(), veins="none")
    second = layers["blade"] == 2
    gap = next(
        n for n in range(400) if (np.roll(second, -n, 1) & (layers["blade"] == 1)).sum() > 300
    )
    pushed = image.copy()
    pushed[cv2.dilate(second.view(np.uint8), np.ones((31, 31))) > 0] = np.median(image[:20], (0, 1))
    pushed[np.roll(second, -gap, 1)] = image[second]
    _, touching = measured(pushed, veins="none")
    assert [leaf["touches_leaf"] for leaf in touching] == [True, True]
    for leaf, alone in zip(touching, apart, strict=True):
        assert leaf["blade_area_px"] == pytest.approx(alone["blade_area_px"], rel=0.02)
