"""Masks as people save them."""

import io

import h5py
import numpy as np
import pytest
from PIL import Image
from support import by_name, iou, plant, save
from test_files import exif, pillow

import phenoscale
from phenoscale.schema.errors import ImageError
from phenoscale.schema.states import STATE_COLOURS, UNLABELLED
from phenoscale.sources.masks import read_mask

PLANT = plant(1)[1] > 0
CLASSES = (PLANT * (1 + np.arange(160) // 10 % 3)).astype(np.uint8)


def read(content, name="m.png"):
    return read_mask(content, name, PLANT.shape, 4)


def painted(colour, ground):
    return np.where(PLANT[..., None], colour, ground).astype(np.uint8)


def palette(indices, **options):
    image = Image.fromarray(indices)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    return pillow(image, **options)


PLAIN = {
    "0 and 255": lambda: pillow(PLANT * np.uint8(255)),
    "0 and 1": lambda: pillow(PLANT.astype(np.uint8)),
    "one bit": lambda: pillow(PLANT),
    "16 bits": lambda: pillow(PLANT * np.uint16(65535)),
    "black on white": lambda: pillow(~PLANT * np.uint8(255)),
    "rgb": lambda: pillow(painted((255, 255, 255), 0)),
    "red on black": lambda: pillow(painted((255, 0, 0), 0)),
    "cyan on transparent": lambda: pillow(painted((0, 255, 255, 178), 0)),
    "cyan on transparent white": lambda: pillow(painted((0, 255, 255, 255), (255, 255, 255, 0))),
    "black on transparent": lambda: pillow(painted((0, 0, 0, 255), 0)),
    "ilastik, plant first": lambda: pillow(2 - PLANT.astype(np.uint8), "TIFF"),
    "ilastik, background first": lambda: pillow(1 + PLANT.astype(np.uint8)),
}
STATED = {
    "numbers": lambda: pillow(CLASSES),
    "palette": lambda: palette(CLASSES),
    "transparent palette": lambda: palette(CLASSES, transparency=0),
    "aradeepopsis colours": lambda: pillow(np.array(STATE_COLOURS, np.uint8)[CLASSES]),
    "ilastik": lambda: pillow(CLASSES + 1),
}


@pytest.mark.parametrize("form", PLAIN)
def test_plain_masks(form):
    assert np.array_equal(read(PLAIN[form]()) > 0, PLANT)


@pytest.mark.parametrize("form", STATED)
def test_masks_with_states(form):
    assert np.array_equal(read(STATED[form]()), CLASSES)


@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 255, 255), (255, 0, 0), (0, 255, 0)])
def test_a_mask_saved_as_jpeg(colour):
    assert iou(read(pillow(painted(colour, 0), "JPEG", quality=75), "m.jpg") > 0, PLANT) > 0.98


def test_ilastiks_hdf5():
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file["exported_data"] = CLASSES[..., None] + 1
    assert np.array_equal(read(buffer.getvalue(), "m.h5"), CLASSES)


def test_rootpainter_strokes_leave_the_rest_unlabelled():
    strokes = np.zeros((160, 160, 4), np.uint8)
    strokes[80], strokes[5] = (255, 0, 0, 180), (0, 255, 0, 180)
    mask = read(pillow(strokes))
    assert (mask[5, 0], mask[40, 0]) == (0, UNLABELLED)
    assert 0 < mask[80, 0] < UNLABELLED


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (CLASSES[:100], r"m\.png: it is 160x100 but the upright image is 160x160"),
        (CLASSES * np.uint8(40), r"m\.png: it holds the values 0, 40, 80, 120"),
        (plant(1)[0], "several colours"),
    ],
)
def test_a_wrong_mask_is_named(mask, message):
    with pytest.raises(ImageError, match=message):
        read(pillow(mask))


def test_a_mask_drawn_upright_fits_a_turned_photo(run, tmp_path):
    image, mask = plant(1)[0][:, :150], PLANT[:, :150]
    save(tmp_path / "images/a.png", image)
    save(tmp_path / "images/b.png", np.rot90(image), exif=exif(6))
    for name in "ab":
        save(tmp_path / f"masks/{name}.png", mask)
    found = by_name(run(tmp_path / "images", masks=tmp_path / "masks"))
    assert found["b.png"] | {"source": None} == found["a.png"] | {"source": None}


def test_masks_pair_by_relative_path(run, tmp_path):
    for seed, folder in enumerate(("x", "y", "z")):
        save(tmp_path / f"images/{folder}/a.jpg", plant(seed)[0])
    save(tmp_path / "masks/x/a.png", plant(0)[1])
    save(tmp_path / "masks/y/a_Simple Segmentation.png", plant(1)[1])
    results = run(tmp_path / "images", masks=tmp_path / "masks")
    for seed, folder in enumerate("xy"):
        assert np.array_equal(
            results.layer(tmp_path / f"images/{folder}/a.jpg", "classes"), plant(seed)[1]
        )
    assert "has no mask" in results.summary.examples[0][1]


def test_a_corrected_mask_is_measured_again(run, images, tmp_path):
    run(images, masks=tmp_path / "masks")
    save(tmp_path / "masks/p0.png", PLANT)
    results = run(images, masks=tmp_path / "masks")
    assert results.summary.processed == 1
    assert by_name(results)["p0.png"]["plant_region_area"] == PLANT.sum()
    with pytest.raises(phenoscale.UsageError, match="Add --masks"):
        run(images)
