"""The shipped model and the rules around it, on known scenes and on real photos."""

import cv2
import numpy as np
import pytest
import torch
from support import by_name, iou, save

import phenoscale
from phenoscale.models import networks, predictor
from phenoscale.models.modelfile import SHIPPED, find_model
from phenoscale.recipes.rosette import RosetteSettings, measure, segment
from phenoscale.schema.recipe import Frame
from phenoscale.segment.card import correct, find_card
from phenoscale.segment.tiling import predict
from phenoscale.simulate import surfaces
from phenoscale.simulate.scene import rosette_scene

MODEL = find_model("rosette", "rosette")
NETWORK = predictor.load(MODEL, "cpu", "fp32")["rosette"]


def measured(image, network=NETWORK, **settings):
    frame, settings = Frame(image), RosetteSettings(**settings)
    segment([frame], settings, {"rosette": network})
    return frame.layers["classes"], measure(frame, settings).rows["rosettes"][0]


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def test_the_shipped_model_is_small_and_has_its_card():
    assert len((SHIPPED / "rosette.safetensors").read_bytes()) < 4e6
    assert {"training_data", "command", "scores", "fails_on"} <= MODEL.description.card.keys()


def test_tiled_and_whole_image_results_are_equal():
    image = rosette_scene(0, size=900, radius=300)[0][:701, :853]
    (whole,), (tiled,) = (predict(NETWORK, [image], tile=tile) for tile in (2048, 300))
    for one, other in zip(whole, tiled, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-4)
    assert np.array_equal(measured(image)[0], measured(image, tile=300)[0])


def test_batch_mates_do_not_matter():
    images = [rosette_scene(seed, size=200, radius=70)[0] for seed in range(3)]
    together, alone = (predict(NETWORK, own, tile=2048)[0] for own in (images, images[:1]))
    np.testing.assert_allclose(together[0], alone[0], atol=1e-4)


def test_bf16_changes_under_a_thousandth_of_the_plant(data):
    half = predictor.load(MODEL, "cpu", "fp32")["rosette"]
    half.dtype = torch.bfloat16
    half.network.to(torch.bfloat16)
    image = read(sorted((data / "rosette/latrobe/images").iterdir())[-1])
    exact, rounded = (measured(image, network)[0] > 0 for network in (NETWORK, half))
    assert (exact != rounded).sum() < 0.001 * exact.sum()


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (33, 31)])
def test_masks_have_the_size_of_any_image(shape):
    image = rosette_scene(0, size=300)[0][: shape[0], : shape[1]].copy()
    image[0, 0] = (200, 100, 50)
    assert measured(image)[0].shape == shape


@pytest.mark.parametrize("settings", [{}, {"scales": [0.75, 1, 1.25]}])
def test_a_known_plant_is_found(settings):
    image, truth = rosette_scene(3)
    classes, row = measured(image, **settings)
    assert iou(classes > 0, truth > 0) > 0.95
    assert not row["cut_by_frame"]
    assert measured(image[:, 200:].copy(), **settings)[1]["cut_by_frame"]


def test_large_smooth_leaves_keep_their_middles(data):
    for name in ("rgb_00_00_009_01.png", "rgb_00_01_008_02.png", "rgb_01_02_008_04.png"):
        image, truth = (
            cv2.resize(read(data / "rosette/komatsuna" / kind / name), None, fx=4, fy=4)
            for kind in ("images", "masks")
        )
        assert iou(measured(image)[0] > 0, truth[..., 0] > 127) > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_neighbours_are_not_this_plant(seed):
    image, truth = rosette_scene(seed, radius=125, neighbours=3)
    assert iou(measured(image)[0] > 0, truth > 0) > 0.92
    assert not measured(rosette_scene(seed, radius=0, neighbours=3)[0])[0].any()


@pytest.mark.parametrize("seed", range(6))
def test_a_pot_of_algae_and_moss_has_area_0_and_no_shape(seed):
    rng = np.random.default_rng(seed)
    row = measured(surfaces.overgrow(rng, surfaces.soil(rng, 320)))[1]
    assert row["plant_region_area"] == 0
    assert row.get("plant_region_solidity") is row.get("plant_region_green_channel") is None


def test_a_dim_frame_is_measured_rightly_or_not_at_all(data):
    for path in (
        sorted((data / "rosette/latrobe/images").iterdir())[20],
        *(data / "rosette/danforth/pots").glob("*_1.png"),
    ):
        image = read(path)
        area = measured(image)[1]["plant_region_area"]
        for factor in (0.7, 0.5, 0.35, 0.25, 0.15, 0.05, 0):
            row = measured((image * factor).astype(np.uint8))[1]
            if row["too_dark"]:
                assert factor < 0.7
                assert "plant_region_area" not in row
            else:
                assert row["plant_region_area"] == pytest.approx(area, rel=0.1)


def test_scores_on_real_plants_that_it_never_saw(data, tmp_path):
    def score(name, **options):
        root = data / "rosette" / name
        return phenoscale.evaluate(
            "rosette", images=root / "images", masks=root / "masks", **options
        )

    komatsuna = score("komatsuna", out=tmp_path)
    assert komatsuna.foreground_iou > 0.93
    assert abs(komatsuna.area_bias) < 0.03
    assert komatsuna.area_r2 > 0.99
    assert len(list(tmp_path.iterdir())) == 8
    states = score("aradeepopsis").iou
    assert np.mean([states[name] for name in ("green", "senescent", "anthocyanin")]) > 0.75


def test_training_on_plain_masks_learns_them_and_keeps_the_states(tmp_path):
    for seed in range(3):  # this user draws every outline 2 px further out
        image, truth = rosette_scene(seed, size=256, radius=100)
        save(tmp_path / f"images/{seed}.png", image)
        save(tmp_path / f"masks/{seed}.png", cv2.dilate(truth, np.ones((5, 5))) > 0)
    folders = {"images": tmp_path / "images", "masks": tmp_path / "masks"}
    trained = phenoscale.train("rosette", **folders, out=tmp_path / "m.safetensors", minutes=0.4)
    before, after = (
        phenoscale.evaluate("rosette", **folders, model=m) for m in (None, trained.model)
    )
    assert after.foreground_iou > before.foreground_iou
    image, truth = rosette_scene(4, stressed=True)
    classes = measured(
        image, predictor.load(find_model(trained.model, "rosette"), "cpu")["rosette"]
    )[0]
    assert (truth > 1).sum() > 3000
    assert iou(classes > 1, truth > 1) > 0.6


def test_a_model_file_that_is_not_one_is_refused(tmp_path):
    torch.save(networks.build(MODEL).state_dict(), tmp_path / "pickled.pt")
    with pytest.raises(phenoscale.UsageError, match="not a phenoscale model"):
        find_model(str(tmp_path / "pickled.pt"), "rosette")


@pytest.fixture(scope="module")
def carded(data):
    return cv2.resize(
        read(data / "rosette/zicola/colour_card.JPG"),
        None,
        fx=0.4,
        fy=0.4,
        interpolation=cv2.INTER_AREA,
    )


def test_a_colour_card_is_never_a_plant(carded):
    classes = measured(carded)[0]
    assert classes[:620].sum() == classes.sum() > 0
    assert not measured(carded[620:].copy())[0].any()


def test_a_card_gives_the_pitch_at_any_size_and_angle(carded):
    pitch = find_card(carded).pitch
    turn = cv2.getRotationMatrix2D((900, 700), 25, 0.75)
    assert find_card(cv2.warpAffine(carded, turn, (1700, 1200))).pitch == pytest.approx(
        0.75 * pitch, rel=0.005
    )


def test_a_card_undoes_a_colour_cast(carded):
    lit = [correct(carded, np.diag(gains)) for gains in ((0.9, 0.8, 0.45), (0.55, 0.65, 0.9))]
    plain, cast = (measured(image)[1] for image in lit)
    one, other = (measured(image, colour_correction=True)[1] for image in lit)
    for name in ("plant_region_green_channel", "plant_region_red_channel"):
        assert abs(one[name] - other[name]) < 2 < abs(plain[name] - cast[name])


def test_a_card_gives_the_scale_where_there_is_one(run, carded, tmp_path):
    save(tmp_path / "images/card.png", carded)
    save(tmp_path / "images/none.png", carded[:620])
    found = by_name(run(tmp_path / "images", card_pitch_mm=15, colour_correction=True))
    assert found["card.png"]["um_per_px"] == pytest.approx(15_000 / 83, rel=0.02)
    assert (found["card.png"]["scale_source"], found["card.png"]["card_found"]) == (
        "colour card",
        True,
    )
    assert found["none.png"]["um_per_px"] is found["none.png"]["plant_region_red_channel"] is None
    assert found["none.png"]["plant_region_area"] > 0
