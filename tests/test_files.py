"""One scene, saved in every way, and files that are not what they seem."""

import io
import os
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from support import by_name, plant, rows, save, settle, statuses

from phenoscale.schema.errors import ImageError
from phenoscale.sources.decode import decode
from phenoscale.sources.discover import discover

RGB = plant(1)[0][:, :150]


def pillow(image=RGB, format="PNG", **options):
    buffer = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        buffer, format, **options
    )
    return buffer.getvalue()


def tiff(array=RGB, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, array, photometric="rgb", **options)
    return buffer.getvalue()


def exif(orientation=1, taken=None):
    tags = Image.Exif()
    tags[0x0112] = orientation
    if taken:
        tags.get_ifd(0x8769)[0x9003] = taken
    return tags.tobytes()


LOSSLESS = {
    "png": pillow,
    "bmp": lambda: pillow(format="BMP"),
    "webp": lambda: pillow(format="WEBP", lossless=True),
    "lzw": lambda: pillow(format="TIFF", compression="tiff_lzw"),
    "tiled": lambda: tiff(tile=(64, 64)),
    "planar": lambda: tiff(RGB.transpose(2, 0, 1), planarconfig="separate"),
    "bigtiff": lambda: tiff(bigtiff=True),
    "16-bit tiff": lambda: tiff(RGB.astype(np.uint16) * 257),
    "16-bit big-endian": lambda: tiff(RGB.astype(np.uint16) * 257, byteorder=">"),
    "16-bit png": lambda: cv2.imencode(".png", RGB[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
    "alpha": lambda: pillow(Image.fromarray(RGB).convert("RGBA")),
    "turned png": lambda: pillow(np.rot90(RGB), exif=exif(6)),
    "turned webp": lambda: pillow(np.rot90(RGB, 2), "WEBP", lossless=True, exif=exif(3)),
    "turned tiff": lambda: tiff(np.rot90(RGB, -1), extratags=[(274, "H", 1, 8, True)]),
}


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_forms_give_the_same_pixels(form):
    assert np.array_equal(decode(LOSSLESS[form]()).pixels, RGB)


def test_a_palette_is_expanded():
    indexed = Image.fromarray(RGB).quantize(256)
    for format in ("PNG", "TIFF", "BMP"):
        assert np.array_equal(decode(pillow(indexed, format)).pixels, indexed.convert("RGB"))


def test_lossy_forms_give_nearly_the_same_traits(run, tmp_path):
    folder = tmp_path / "images"
    save(folder / "a.png", RGB)
    save(folder / "b.JPG", np.rot90(RGB), quality=95, exif=exif(6))
    save(folder / "c.webp", RGB, quality=95)
    results = run(folder)
    exact, *others = (row["plant_region_area"] for row in rows(results))
    assert others == pytest.approx([exact] * 2, rel=0.03)
    assert results.layer(folder / "b.JPG", "classes").shape == RGB.shape[:2]


def test_12_bits_in_16_give_the_twin_or_a_message():
    content = tiff(np.rint(RGB * (4095 / 255)).astype(np.uint16))
    with pytest.raises(ImageError, match="bits=12"):
        decode(content)
    assert np.array_equal(decode(content, bits=12).pixels, RGB)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP", "WEBP"])
@pytest.mark.parametrize("share", [0, 0.5, 0.95])
def test_a_truncated_file_is_never_measured(format, share):
    content = pillow(format=format)
    with pytest.raises(ImageError, match="truncated"):
        decode(content[: int(len(content) * share)])


def test_a_huge_image_is_refused_from_its_header():
    content = bytearray(pillow())
    content[16:24] = struct.pack(">II", 60000, 60000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(ImageError, match="60000x60000, over the limit"):
        decode(bytes(content))


def test_a_grey_image_is_named_as_such(run, tmp_path):
    save(tmp_path / "images/nir.png", RGB[..., 1])
    (row,) = rows(run(tmp_path / "images"), "images")
    assert row["status"] == "failed"
    assert "grey or near-infrared" in row["reason"]


def test_only_a_calibration_is_believed_as_a_scale():
    assert not decode(pillow(format="JPEG", dpi=(300, 300))).tags
    assert not decode(tiff(resolution=(300, 300), resolutionunit="inch")).tags
    for unit, per_unit in (("mm", 8), ("cm", 80), ("um", 0.008)):
        content = tiff(imagej=True, resolution=(per_unit, per_unit), metadata={"unit": unit})
        assert decode(content).tags["um_per_px"] == pytest.approx(125)


def test_pixels_that_are_not_square_are_refused():
    with pytest.raises(ImageError, match="not square"):
        decode(pillow(format="TIFF", dpi=(300, 600)))


def test_the_exif_time_is_the_fallback(run, tmp_path):
    save(tmp_path / "images/a.jpg", RGB, exif=exif(taken="2026:03:04 09:30:00"))
    (row,) = rows(run(tmp_path / "images"))
    assert (row["date"], str(row["time"])) == ("2026-03-04", "2026-03-04 09:30:00")


def test_awkward_paths(run, tmp_path):
    folder = tmp_path / "trial [1] #2 50%"
    names = ["a b/x.PNG", "c(d)/x.PNG", "[e]*.png", "100%25.Tif", "植物 Größe.png"]
    for name in [*names, ".hidden/x.png", "._x.png", ".x.png"]:
        save(folder / name, RGB)
    (folder / "Thumbs.db").write_bytes(b"x")
    (folder / "a b/loop").symlink_to(folder)
    (folder / "c(d)/other").symlink_to(folder / "a b")
    for _ in range(2):
        results = run(folder, out=folder / "results [new]")
        assert statuses(results) == dict.fromkeys(names, "ok")
        save(folder / "results [new]/picture.png", RGB)
    assert np.array_equal(results.image(folder / "[e]*.png"), RGB)


def test_a_dangling_link_and_a_name_that_is_not_text_get_rows(run, images):
    (images / "link.png").symlink_to(images / "nothing.png")
    settle(save(images / os.fsdecode(b"caf\xe9.png"), RGB))
    found = by_name(run(images), "images")
    assert found["link.png"]["status"] == found["caf\\xe9.png"]["status"] == "failed"


def test_globs_and_repeated_inputs(images):
    listing = discover(
        [f"{images}/p[01].png", f"{images.parent}/ima*/p1.*", str(images / "p3.png")]
    )
    assert sorted(listing.files) == [f"{images}/p{n}.png" for n in (0, 1, 3)]
