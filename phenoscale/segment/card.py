"""A 24-patch colour card in the frame: where it is, how large, and what it says of the light."""

from dataclasses import dataclass

import cv2
import numpy as np

from phenoscale.segment.parts import Part

SIDES = (1100, 2200)
"""The longer sides of the copies that are searched, one after the other."""

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS < 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_ENCODED = np.rint(np.interp(np.arange(65536) / 65535, _LINEAR, np.arange(256))).astype(np.uint8)
_PLACES = np.argwhere(np.ones((4, 6)))[:, ::-1].astype(np.float32)


@dataclass(frozen=True)
class Card:
    outline: np.ndarray  # (4, 2) x and y, round all the patches
    pitch: float  # pixels from one patch's middle to the next
    correction: np.ndarray  # (3, 3), from this light to the card's own colours, in linear RGB


def find_card(image: np.ndarray) -> Card | None:
    """Look for a card with the layout of the ColorChecker Classic in uint8 RGB."""
    for side in SIDES:
        factor = min(1, side / max(image.shape[:2]))
        small = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        detector = cv2.mcc.CCheckerDetector.create()
        cv2.setRNGSeed(0)
        if min(small.shape[:2]) >= 32 and detector.process(np.ascontiguousarray(small[..., ::-1])):
            corners = detector.getBestColorChecker().getColorCharts()
            middles = (np.reshape(corners, (24, 4, 2)).mean(1) + 0.5) / factor - 0.5
            return _measure(image, middles, detector.getRefColors().reshape(24, 3)[:, ::-1])
        if factor == 1:
            break
    return None


def _measure(image: np.ndarray, middles: np.ndarray, reference: np.ndarray) -> Card | None:
    rough = np.hypot(*(middles[5] - middles[0])) / 5
    patches = [_patch(image, middle, rough) for middle in middles]
    found = np.array([middle for middle, _ in patches], np.float32)
    mapping, _ = cv2.estimateAffine2D(_PLACES, found, method=cv2.LMEDS)
    seen = _LINEAR[np.array([colour for _, colour in patches])]
    usable = seen.max(1) < 0.97
    if mapping is None or usable.sum() < 12:
        return None
    true = _LINEAR[np.rint(reference).astype(int).clip(0, 255)]
    weights = 1 / np.sqrt(true[usable].mean(1, keepdims=True))  # as the eye weighs errors
    correction = np.linalg.lstsq(seen[usable] * weights, true[usable] * weights)[0].T
    corners = np.array([(-0.7, -0.7, 1), (5.7, -0.7, 1), (5.7, 3.7, 1), (-0.7, 3.7, 1)])
    return Card(corners @ mapping.T, float(np.hypot(*mapping[:, :2]).mean()), correction)


def _patch(image: np.ndarray, near: np.ndarray, pitch: float) -> tuple[np.ndarray, np.ndarray]:
    """A patch's exact middle and its colour. The detector is good to a few per cent only."""
    half = max(3, round(0.7 * pitch))
    crop = cv2.getRectSubPix(image, (2 * half + 1,) * 2, near.tolist())
    core = slice(half - half // 4, half + half // 4 + 1)
    colour = np.median(crop[core, core], (0, 1)).astype(int)
    difference = np.abs(cv2.blur(crop, (3, 3)) - colour).max(2)
    alike = difference <= max(4, np.percentile(difference, 75) / 2)
    _, labels, _, middles = cv2.connectedComponentsWithStats(alike.view(np.uint8), connectivity=4)
    return near + middles[labels[half, half]] - half, colour


def correct(image: np.ndarray, correction: np.ndarray) -> np.ndarray:
    """Apply a card's correction to uint8 RGB."""
    linear = cv2.transform(cv2.LUT(image, np.rint(_LINEAR * 65535).astype(np.uint16)), correction)
    return _ENCODED[np.asarray(linear, np.uint16)]


def is_patch(part: Part) -> bool:
    """Whether a part is as square as a card's patch, or a label. No leaf is."""
    if part.area < 64:
        return False
    outlines, _ = cv2.findContours(
        part.inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    _, (width, height), _ = cv2.minAreaRect(outlines[0])
    return min(width, height) >= 6 and cv2.contourArea(outlines[0]) > 0.9 * width * height
