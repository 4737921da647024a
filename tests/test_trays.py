import numpy as np
import pasted_trays
import pytest
from support import rows, save
from test_segmentation import NETWORK, read

from phenoscale.recipes.rosette import RosetteSettings, segment
from phenoscale.schema.recipe import Frame
from phenoscale.simulate.tray import tray_scene


def pots(image, grid, mask=None, **settings):
    frame = Frame(image, None if mask is None else mask.astype(np.uint8))
    segment(
        [frame],
        RosetteSettings(grid=grid, **settings),
        {"rosette": NETWORK} if mask is None else {},
    )
    if frame.error:
        raise frame.error
    return frame.layers["pots"], frame.notes


def areas(numbers, count):
    return np.bincount(numbers.ravel(), minlength=count + 1)[1:]


def check_owners(numbers, truth, count, least):
    """Bare pots have nothing, and each plant has at least this share of its own pixels."""
    own, true = areas(numbers * (numbers == truth), count), areas(truth, count)
    assert (areas(numbers, count) > 0).tolist() == (true > 0).tolist()
    assert (own >= least * true).all()


BARE = {
    "full": (),
    "first pot": (1,),
    "first row": (1, 2, 3, 4),
    "first column": (1, 5, 9),
    "all but one": (1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12),
    "only soil": range(1, 13),
}


@pytest.mark.parametrize("bare", BARE)
@pytest.mark.parametrize(("seed", "turn"), [(1, 0), (2, 5), (3, -4)])
def test_bare_pots_shift_no_numbering_on_a_turned_tray_off_centre(bare, seed, turn):
    radii = {position: 25 + 4 * position for position in range(1, 13) if position not in BARE[bare]}
    image, truth = tray_scene(seed, (3, 4), radii, margins=(190, 30, 40, 200), turn=turn)
    check_owners(pots(image, "3x4")[0], truth, 12, 0.8)


def test_a_tiny_seedling_is_found_among_large_plants():
    image, truth = tray_scene(1, (2, 3), {1: 70, 2: 8, 3: 70, 5: 70})
    assert 0 < areas(truth, 6)[1] < 120
    numbers, _ = pots(image, "2x3")
    check_owners(numbers, truth, 6, 0.7)
    assert areas(numbers, 6)[1] == pytest.approx(areas(truth, 6)[1], rel=0.3)


def test_leaves_over_an_empty_pot_stay_with_their_plant():
    image, truth = tray_scene(2, (2, 3), {1: 40, 2: 135, 6: 40}, margins=(90, 40, 40, 40))
    for mask in (None, truth > 0):
        assert areas(pots(image, "2x3", mask)[0], 6) == pytest.approx(areas(truth, 6), rel=0.08)


@pytest.mark.parametrize(
    ("name", "grid", "bare"),
    [("arabidopsis_tray.jpg", [4, 5], [4]), ("multiplant.jpg", [3, 6], [])],
)
def test_the_real_trays(data, name, grid, bare):
    image = read(data / "rosette/danforth" / name)
    numbers, notes = pots(image, "auto")
    assert notes["grid"] == grid
    assert (np.flatnonzero(areas(numbers, np.prod(grid)) == 0) + 1).tolist() == bare
    assert (pots(image, "{}x{}".format(*grid))[0] != numbers).sum() < 0.01 * (numbers > 0).sum()
    with pytest.raises(Exception, match="ROWSxCOLS"):
        pots(image, "{1}x{0}".format(*grid))


def test_auto_counts_the_aberystwyth_trays(data):
    for path in sorted((data / "rosette/aberystwyth").iterdir()):
        image = read(path)
        assert pots(image, "auto", image.any(2))[1]["grid"] == [4, 5], path.name


@pytest.mark.parametrize("network", [{}, {"rosette": NETWORK}], ids=["masks", "model"])
@pytest.mark.parametrize("pitch", [400, 350])
def test_plants_pasted_closer_and_closer(data, pitch, network):
    crops = next(pasted_trays.plants(data))
    errors, touching, flagged = pasted_trays.errors(*pasted_trays.paste(crops, pitch), network)
    assert touching.any() == (pitch == 350)
    assert (np.abs(errors) < np.where(touching, 0.1, 0.03)).all()
    assert flagged[touching].all()


def test_a_tray_can_be_placed_by_hand():
    mask = np.zeros((200, 400), bool)
    mask[80:120, 180:220] = True
    image = np.zeros((200, 400, 3), np.uint8)
    with pytest.raises(Exception, match="tray_box"):
        pots(image, "1x2", mask)
    assert areas(pots(image, "1x2", mask, tray_box=(50, 50, 250, 150))[0], 2).tolist() == [0, 1600]


def test_a_tray_series_from_soil_to_growth_curves(run, tmp_path):
    rates = {2: 0.2, 3: 0.14, 4: 0.1, 6: 0.17}
    for day in range(10):
        radii = {
            pot: 36 * np.exp(rate * day / 2)
            for pot, rate in rates.items()
            if day > 1 and (pot, day) != (3, 5)
        }
        image, _ = tray_scene(2, (2, 3), radii, pitch=200, turn=2, margins=(40 + day, 40, 60, 30))
        save(tmp_path / f"images/A1 2026-03-{day + 1:02d} 09-30-00.png", image)
    (tmp_path / "t.csv").write_text("Tray,Position,Genotype\nA1,A2,Col-0\nA1,B3,Ler\n")
    results = run(
        tmp_path / "images", grid="2x3", pattern="{tray} {time}", metadata=tmp_path / "t.csv"
    )
    table = rows(results)
    assert [(row["row"], row["col"]) for row in table] == [
        (r, c) for r in (1, 2) for c in (1, 2, 3)
    ] * 10
    assert {row["plant"]: row["genotype"] for row in table if row["genotype"]} == {
        "A1-r1c2": "Col-0",
        "A1-r2c3": "Ler",
    }
    for pot in range(1, 7):
        growth = [row for row in rows(results, "growth") if row["position"] == str(pot)]
        assert [row["area_px"] for row in growth[:2]] == [0, 0]
        found = [row["rgr"] for row in growth if row["rgr"] is not None]
        assert len(found) == (7 if pot == 3 else 8 if pot in rates else 0)
        assert not found or np.mean(found) == pytest.approx(rates[pot], rel=0.03)
    series = results.series("A1-r1c2")
    assert series.sizes["x"] < 260
    assert np.array_equal(
        series["classes"].isin([1, 3]).sum(("y", "x")), series["plant_region_area"]
    )
