"""Users' masks, as painting tools save them. docs/masks.md lists the forms."""

import io
import posixpath
from typing import Any

import cv2
import numpy as np
from PIL import PngImagePlugin

from phenoscale.schema.errors import ImageError
from phenoscale.schema.states import ANY_STATE, STATE_COLOURS, UNLABELLED
from phenoscale.sources.decode import read_array

NEIGHBOURHOOD = np.ones((5, 5), np.uint8)
LUMA = (0.299, 0.587, 0.114)


def read_mask(
    content: bytes, name: str, shape: tuple[int, ...], classes: int, framed: bool = True
) -> np.ndarray:
    """Decode a mask to uint8 class numbers below `classes`, for an image of this (y, x) shape.

    A mask that only says where the object is gives ANY_STATE there. Strokes, and mid-grey in
    black and white, leave UNLABELLED. If it is not `framed`, the object may fill the frame.
    """
    try:
        array = _load(content, name)
        if array.shape[:2] != tuple(shape[:2]):
            raise ImageError(
                f"it is {array.shape[1]}x{array.shape[0]} but the upright image is "
                f"{shape[1]}x{shape[0]}. Export masks at the image's size."
            )
        return _interpret(array, content, classes, framed)
    except ImageError as error:
        raise type(error)(f"the mask {name}: {error}") from None


def _load(content: bytes, name: str) -> np.ndarray:
    suffix = posixpath.splitext(name)[1].lower()
    if suffix not in (".h5", ".npy"):
        return read_array(content)[1]
    import h5py

    try:
        if suffix == ".npy":
            array = np.load(io.BytesIO(content), allow_pickle=False).squeeze()
        else:
            with h5py.File(io.BytesIO(content)) as file:
                array = file["exported_data"][()].squeeze()
    except (OSError, KeyError, ValueError, EOFError) as error:
        raise ImageError(f"it is not an array as ilastik exports them ({error}).") from None
    if array.ndim != 2:
        raise ImageError(f"it has the shape {array.shape}. Export a Simple Segmentation.")
    return array[..., None]


def _interpret(array: np.ndarray, content: bytes, classes: int, framed: bool) -> np.ndarray:
    if array.shape[2] in (2, 4):
        alpha, array = array[..., -1], array[..., :-1]
        if not alpha.all() and (indices := _palette_indices(content, array, classes)) is not None:
            return indices if indices.max() > 1 else indices * np.uint8(ANY_STATE)
        if not alpha.all():
            return _from_overlay(array, alpha, classes)
    if array.shape[2] == 1 or (array == array[..., :1]).all():
        plane = array[..., 0]
        if plane.max() in (0, 255) and not plane.min() and len(_values(plane)) <= 2:
            return _plain(plane > 0, framed)
    elif (painted := _from_class_colours(array, classes)) is not None:
        return painted
    else:
        plane = None
    if (indices := _palette_indices(content, array, classes)) is not None:
        return indices
    lossy = content.startswith((b"\xff\xd8", b"RIFF"))
    return (
        _from_colour(array, lossy) if plane is None else _from_grey(plane, classes, lossy, framed)
    )


def _values(plane: np.ndarray) -> list[Any]:
    if plane.dtype == np.uint8:
        return np.flatnonzero(cv2.calcHist([plane], [0], None, [256], [0, 256])).tolist()
    return np.unique(plane).tolist()


def _rim(plane: np.ndarray) -> np.ndarray:
    return np.concatenate([plane[[0, -1]].ravel(), plane[:, [0, -1]].ravel()])


def _plain(bright: np.ndarray, framed: bool) -> np.ndarray:
    """Black and white either way round: the background is what surrounds the frame."""
    share = _rim(bright).mean()
    if framed and 0.6 < share < 0.9:
        raise ImageError(
            f"{share:.0%} of its edge is white, so either colour could be the background. "
            "Save it with 0 for background and 1 for the plant."
        )
    return (bright != (share >= (0.9 if framed else 0.95))) * np.uint8(ANY_STATE)


def _from_grey(plane: np.ndarray, classes: int, lossy: bool, framed: bool = True) -> np.ndarray:
    values = _values(plane)
    if values[0] == 0 and set(values) <= set(range(classes)) and not (lossy and values[-1]):
        return plane.astype(np.uint8)
    if values[0] == 1 and set(values) <= set(range(classes + 1)) and not lossy:
        return _from_ilastik(plane.astype(np.uint8), values)
    if values in ([0, 65535], [127, 255], [128, 255], [255]):
        return _plain(plane == values[-1], framed)
    if values in ([0, 127, 255], [0, 128, 255]) and _has_area(plane == values[1]):
        return np.where(plane == values[1], np.uint8(UNLABELLED), (plane > 0) * np.uint8(ANY_STATE))
    if plane.dtype == np.uint8 and (bright := _two_levels(plane, 255, lossy)) is not None:
        return _plain(bright, framed)
    shown = ", ".join(f"{value:g}" for value in values[:8]) + (", ..." if len(values) > 8 else "")
    raise ImageError(
        f"it holds the values {shown}. Expected 0 and 255, or class numbers 0 to {classes - 1}."
    )


def _has_area(mask: np.ndarray) -> bool:
    """Whether it is more than the smoothed edge of something else."""
    return bool(cv2.erode(mask.view(np.uint8), NEIGHBOURHOOD).any())


def _from_ilastik(labels: np.ndarray, values: list[float]) -> np.ndarray:
    """ilastik counts from 1, and any label may be the background."""
    background = np.bincount(_rim(labels)).argmax()
    if values[-1] <= 2:
        return (labels != background) * np.uint8(ANY_STATE)
    if background == 1:
        return labels - np.uint8(1)
    if background == values[-1]:
        return labels * (labels != background)
    raise ImageError(
        f"label {background} surrounds the frame. Make the background the first label."
    )


def _two_levels(plane: np.ndarray, top: int, lossy: bool) -> np.ndarray | None:
    """Threshold a mask whose only other values come from smoothed edges or compression."""
    slack = top // 4 if lossy else 0
    low, high = plane <= slack, plane >= top - slack
    between = ~(low | high)
    if between.any():
        edge = cv2.morphologyEx((plane > top / 2).view(np.uint8), cv2.MORPH_GRADIENT, NEIGHBOURHOOD)
        flat = between & (cv2.erode(plane, None) == cv2.dilate(plane, None))  # type: ignore[call-overload]
        if not high.any() or flat.sum() > 8 or (between & (edge == 0)).sum() > 0.1 * between.sum():
            return None
    return plane > top / 2 if high.any() or not plane.any() else None


def _from_class_colours(rgb: np.ndarray, classes: int) -> np.ndarray | None:
    mask = np.full(rgb.shape[:2], UNLABELLED, np.uint8)
    for number, colour in enumerate(STATE_COLOURS[:classes]):
        mask[cv2.inRange(rgb, np.array(colour), np.array(colour)) > 0] = number
    return None if (mask == UNLABELLED).any() else mask


def _palette_indices(content: bytes, rgb: np.ndarray, classes: int) -> np.ndarray | None:
    """The indices of a palette PNG, if they are class numbers with the background first."""
    if not content.startswith(b"\x89PNG") or content[25] != 3:  # the header's colour type
        return None
    indices = np.asarray(PngImagePlugin.PngImageFile(io.BytesIO(content)))
    usable = indices.shape == rgb.shape[:2] and indices.max() < classes
    return indices if usable and not np.bincount(_rim(indices)).argmax() else None


def _from_colour(rgb: np.ndarray, lossy: bool) -> np.ndarray:
    """One colour, on black or on white."""
    if rgb.dtype == np.uint8:
        ink = 255 - rgb if np.median(_rim(rgb.min(2))) > 230 else rgb
        strength = ink.max(2)
        solid = strength > 0.75 * strength.max()
        core = cv2.erode(solid.view(np.uint8), NEIGHBOURHOOD) > 0
        strong = ink[core if lossy and core.any() else solid]
        colour = np.median(strong, 0)
        top = int(colour.max())
        if lossy and colour @ LUMA > 70:  # compression keeps brightness, and smears colour
            strength, top = cv2.cvtColor(ink, cv2.COLOR_RGB2GRAY), int(colour @ LUMA)
        if np.mean(np.abs(strong - colour).max(1) > 64) < (0.1 if lossy else 0.001):
            found = _two_levels(strength, top, lossy)
            if found is not None:
                return found * np.uint8(ANY_STATE)
    raise ImageError(
        "it has several colours whose meaning is unknown. Save it with class numbers, or in one "
        "colour on black."
    )


def _from_overlay(colour: np.ndarray, alpha: np.ndarray, classes: int) -> np.ndarray:
    """Paint on a transparent ground, as RootPainter and image editors export it."""
    painted = alpha > alpha.max() / 2
    if colour.shape[2] == 3 and painted.any():
        red, green, blue = np.moveaxis(colour > 127, 2, 0)
        pure = not (painted & (blue | (red == green))).any() and colour[painted].max(1).min() == 255
        if pure and (painted & red).any() and (painted & green).any():  # RootPainter's strokes
            return np.where(painted, red * ANY_STATE, UNLABELLED).astype(np.uint8)
        if (
            states := _from_class_colours(colour * painted[..., None], classes)
        ) is not None and states.any():
            return states
    if painted.any() and np.ptp(colour[painted], axis=0).max() > 64:
        if colour.shape[2] == 3:
            return _from_colour(colour * painted[..., None], lossy=False)
        return _from_grey(colour[..., 0] * painted, classes, lossy=False)
    values = _values(colour[..., 0] * painted)
    if (colour == colour[..., :1])[painted].all() and 0 < values[-1] < classes:
        return (colour[..., 0] * painted).astype(np.uint8)
    return painted * np.uint8(ANY_STATE)
