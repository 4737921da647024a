"""The leaf recipe as users run it: tables, sides, scales, masks, training and scores."""

import csv
import json
from functools import partial

import drawn
import numpy as np
import pytest
from PIL import Image
from scans import measured, scan
from support import by_name, cli, rows, save, statuses

import phenoscale
from phenoscale.models import predictor
from phenoscale.models.modelfile import find_model
from phenoscale.schema.errors import ImageError, UsageError
from phenoscale.simulate.scan.leaf import BLADE, VEIN
from phenoscale.sources.decode import decode

COLOURS = ("red", "green", "blue", "hue", "saturation", "brightness")
SHAPE = ("area_mm2", "aspect_ratio", "circularity", "major_axis_mm", "minor_axis_mm")
SHAPE += ("max_feret_mm", "min_feret_mm", "perimeter_mm", "roundness", "solidity")
PAPER = [
    *(f"{organ}_{name}" for organ in ("blade", "petiole") for name in SHAPE),
    *(f"{side}_{c}" for side in ("blade_top", "blade_bottom", "petiole_bottom") for c in COLOURS),
    *(
        f"vein_{which}{name}"
        for which in ("", "thin_", "medium_", "thick_")
        for name in ("area_mm2", "surface_area_mm2", "length_mm", "volume_mm3")
    ),
    *("blade_convex_area_mm2", "petiole_volume_mm3", "petiole_width_mm", "vein_mean_diameter_mm"),
    *("vein_convex_area_mm2", "vein_density", "vein_length_to_area_per_mm", "vein_max_depth_mm"),
    *("vein_max_diameter_mm", "vein_max_width_mm", "vein_solidity", "vein_perimeter_mm"),
    *("vein_thick_share", "vein_width_to_depth"),
]


@pytest.fixture
def run(client, tmp_path):
    return partial(phenoscale.run, "leaf", tmp_path / "images", out=tmp_path / "out", client=client)


def drawing(degrees=0, radius=310):
    """The classes of a round leaf with a hole, the feather of veins, and a stalk of 200 by 10."""
    at = drawn.plane(degrees, 1100)
    classes = (np.abs(at) < radius).astype(np.uint8)
    classes[200:900, 200:900][drawn.lines(drawn.feather(), degrees)] *= 2
    classes[np.abs(at - 200 + 170j) < 10] = 0
    classes[(classes == 0) & (abs(at.imag) < 5) & (abs(at.real + radius + 95) < 105)] = 3
    return classes


def add(root, name, classes, colour=(60, 120, 40)):
    save(root / f"masks/{name}.png", classes)
    save(root / f"images/{name}.png", np.where(classes[..., None], colour, 255).astype(np.uint8))


def test_all_68_traits_join_both_sides(run, tmp_path):
    add(tmp_path, "C_1_top", drawing().clip(0, 1), (30, 70, 20))
    add(tmp_path, "C_1_bot", drawing(30), (110, 150, 90))
    add(tmp_path, "C_2_top", drawing())
    add(tmp_path, "loose", drawing())
    results = run(masks=tmp_path / "masks", um_per_px=80)
    both, alone = rows(results, "leaf_samples")
    assert len(set(PAPER)) == 68
    assert [name for name in PAPER if both[name] is None] == []
    assert (both["sample"], both["unjoined"], both["top_source"][-11:]) == (
        "C_1",
        None,
        "C_1_top.png",
    )
    assert (both["blade_top_green"], both["blade_bottom_green"]) == (70, 150)
    expected = {
        "blade_filled_area_mm2": np.pi * 310**2 * 0.08**2,
        "blade_hole_area_mm2": np.pi * 10**2 * 0.08**2,
        "petiole_curve_length_mm": 200 * 0.08,
        "petiole_width_mm": 10 * 0.08,
        "vein_thick_volume_mm3": np.pi * 6**2 * 600 * 0.08**3,
        "vein_length_to_area_per_mm": both["vein_length_mm"] / both["blade_area_mm2"],
    }
    assert {name: both[name] for name in expected} == pytest.approx(expected, rel=0.03)
    assert "no bottom scan" in alone["unjoined"]
    assert alone["vein_density"] is alone["blade_bottom_red"] is None
    leaves = by_name(results, "leaves")
    assert (leaves["loose.png"]["sample"], leaves["loose.png"]["side"]) == ("loose", None)
    assert leaves["C_1_top.png"]["vein_density"] is leaves["C_1_top.png"]["petiole_area_px"] is None


def test_without_a_scale_the_classes_are_null(run, tmp_path):
    add(tmp_path, "a", drawing())
    (leaf,) = rows(run(masks=tmp_path / "masks"), "leaves")
    assert leaf["vein_length_px"] > 2000
    assert leaf["vein_thin_length_px"] is leaf["vein_thick_share"] is leaf["vein_length_mm"] is None


def discs(*radii):
    y, x = np.indices((200, 200 * len(radii)))
    return (np.hypot(y - 100, x % 200 - 100) < np.array(radii)[x // 200]).astype(np.uint8)


def test_leaves_are_paired_by_shape_when_the_sheet_was_turned_over(run, tmp_path):
    for name, radii in {
        "a/Adaxial": (50, 60, 70), "a/abaxial": (70, 60, 50),
        "b/top": (50, 90), "b/bottom": (50, 60),
    }.items():  # fmt: skip
        add(tmp_path, name, discs(*radii))
    results = run(masks=tmp_path / "masks", pattern="{sample}/{side}")
    pairs = [
        (r["sample"], r["leaf"], r["top_leaf"], bool(r["unjoined"]))
        for r in rows(results, "leaf_samples")
    ]
    assert pairs == [
        *(("a", 1, 3, False), ("a", 2, 2, False), ("a", 3, 1, False)),
        *(("b", 1, 1, False), ("b", 2, None, True), ("b", 2, 2, True)),
    ]


def test_several_scans_of_one_side_are_never_joined_by_guess(run, tmp_path):
    for name in ("p_1_top", "p_2_top", "p_1_bot"):
        add(tmp_path, name, discs(50))
    results = run(masks=tmp_path / "masks", pattern="{plant}_{n}_{side}")
    assert ["several scans" in row["unjoined"] for row in rows(results, "leaf_samples")] == [
        True
    ] * 3


def test_each_petiole_goes_to_its_own_leaf():
    classes = discs(60, 60)
    classes[160:199, 96:104] = 3
    classes[150:156, 140:200] = 3  # apart from both
    _, leaves = measured(np.zeros((*classes.shape, 3), np.uint8), {}, classes)
    assert [leaf.get("petiole_area_px") for leaf in leaves] == [39 * 8, None]


@pytest.mark.parametrize(
    ("dpi", "tags", "believed"),
    [
        (300, {}, True),
        (600, {0xA002: 900, 0xA003: 600}, True),
        (72, {}, False),
        (180, {}, False),
        (300, {0x829A: 0.01}, False),  # an exposure time
        (300, {0xA002: 1800, 0xA003: 1200}, False),  # resized since
    ],
)
def test_only_a_scanners_resolution_is_believed(tmp_path, dpi, tags, believed):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update(tags)
    path = save(tmp_path / "a.jpg", np.zeros((600, 900, 3), np.uint8), dpi=(dpi, dpi), exif=exif)
    expected = pytest.approx(25400 / dpi) if believed else None
    assert decode(path.read_bytes(), flatbed=True).tags.get("um_per_px") == expected
    assert "um_per_px" not in decode(path.read_bytes()).tags


def test_real_scans_take_their_scale_and_photos_do_not(client, data, tmp_path):
    files = [data / "leaf/ten_per_scan/2_40.JPG", data / "leaf/grapevine_backlit/images/K0278B.JPG"]
    files.append(save(tmp_path / "blank.png", np.full((900, 700, 3), 244, np.uint8)))
    results = phenoscale.run("leaf", files, out=tmp_path / "out", client=client)
    assert statuses(results) == {"2_40.JPG": "ok", "K0278B.JPG": "ok", "blank.png": "empty"}
    leaves = by_name(results, "leaves")
    assert leaves["2_40.JPG"]["scale_source"] == "file tag"
    assert 900 < leaves["2_40.JPG"]["blade_area_mm2"] < 1500
    assert leaves["K0278B.JPG"]["blade_area_mm2"] is None
    assert len(phenoscale.overlays(results.url, tmp_path / "pictures")) == 3


def test_a_grey_image_without_a_leaf_is_named_unless_it_is_blank():
    image = np.full((400, 600, 3), 250, np.uint8)
    assert measured(image)[1] == []
    image[:, :200] = 20
    with pytest.raises(ImageError, match="grey image"):
        measured(image)


def test_the_demo_measures_both_sides(tmp_path):
    done = cli("demo", "leaf", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    with (tmp_path / "leaf-leaf_samples.csv").open(encoding="utf-8-sig") as file:
        samples = list(csv.DictReader(file))
    assert [(row["sample"], row["unjoined"]) for row in samples] == [
        (f"tree{n}", "") for n in "123"
    ]
    assert all(float(row["vein_density"]) > 0.02 for row in samples)


@pytest.fixture
def labelled(tmp_path):
    own = scan(6, (900, 1300), (1, 2))
    save(tmp_path / "images/a.png", own.image)
    masks = {name: own.targets[..., n] > 127 for name, n in (("blade", BLADE), ("veins", VEIN))}
    for name, mask in masks.items():
        save(tmp_path / name / "a.png", mask)
    return own, masks


@pytest.mark.parametrize(
    ("task", "changed"), [("blade", {"blade", "tracer"}), ("veins", {"veins"})]
)
def test_training_changes_only_its_own_networks(labelled, tmp_path, task, changed):
    folders = {"images": tmp_path / "images", "masks": tmp_path / task}
    trained = phenoscale.train(task, **folders, out=tmp_path / "model", minutes=0.2)
    before, after = (find_model(name, "leaf").weights() for name in ("leaf", trained.model))
    assert {name.split(".")[0] for name in before if (before[name] != after[name]).any()} == changed
    assert phenoscale.evaluate(task, **folders, model=trained.model).recall > 0.8


def test_unlabelled_areas_are_neither_learnt_nor_scored(labelled, tmp_path):
    own, masks = labelled
    erased = masks["veins"] * np.uint8(255)
    erased[:, 650:] = 128
    save(tmp_path / "half/a.png", erased)
    folders = {"images": tmp_path / "images", "masks": tmp_path / "half"}
    found = measured(own.image)[0]["veins"][:, :650] > 0
    true = masks["veins"][:, :650]
    scores = phenoscale.evaluate("veins", **folders, precision="fp32", tolerance=0)
    assert scores.jaccard == pytest.approx((found & true).sum() / (found | true).sum())
    assert scores.recall == pytest.approx((found & true).sum() / true.sum())

    from phenoscale.workflows.labelled import LabelledSet, recipe_of
    from phenoscale.workflows.leaf_labels import leaf_photos

    examples = list(LabelledSet(recipe_of("veins"), *folders.values(), None))
    networks = predictor.load(find_model("leaf", "leaf"), "cpu")
    whole, some = (leaf_photos("veins", examples, networks, partial=p)[0] for p in (False, True))
    assert whole.targets[..., VEIN].sum() == 255 * true.sum()
    assert some.known[..., VEIN].mean() < whole.known[..., VEIN].mean() / 2
    assert some.known[..., VEIN][some.targets[..., VEIN] > 0].all()


def test_traits_are_compared_with_calipers(tmp_path):
    lines = ["File;Blade area (cm2);petiole_length_mm"]
    for number in range(4):
        own = scan(6, (700 + 100 * number,) * 2, (1, 1))
        save(tmp_path / f"images/{number}.png", own.image)
        area = own.targets[..., BLADE].sum() / 255 * 0.01**2
        lines.append(f"{number};{area:.2f};NA".replace(".", ","))
    (tmp_path / "calipers.csv").write_text("\n".join([*lines, "gone;3;4"]))
    arguments = ("evaluate", "blade", "--images", tmp_path / "images", "--json")
    done = cli(*arguments, "--calipers", tmp_path / "calipers.csv", "--um-per-px", 100)
    scores = json.loads(done.stdout)
    area = scores["calipers"]["blade_area_cm2"]
    assert (area["leaves"], area["r2"] > 0.999, abs(area["bias"]) < 0.01) == (4, True, True)
    assert scores["calipers"]["petiole_length_mm"] == {"leaves": 0, "r2": None, "bias": None}
    assert scores["left_out"][0].startswith("gone:")
    with pytest.raises(UsageError, match="no scale"):
        phenoscale.evaluate("blade", images=tmp_path / "images", calipers=tmp_path / "calipers.csv")
