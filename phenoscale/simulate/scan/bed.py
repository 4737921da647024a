"""What leaves are laid on, and what else people put beside them."""

import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.surfaces import plain
from phenoscale.simulate.texture import colour, log_uniform, noise, shade, to_uint8

GROUNDS = {
    ((0, 360), (0, 0.07), (0.78, 1.08)): 0.5,  # a scanner's lid, or paper
    ((40, 80), (0.05, 0.35), (0.85, 1.08)): 0.1,  # a light box
    ((0, 360), (0, 0.3), (0.02, 0.2)): 0.22,  # black cloth, or an open lid
    ((0, 360), (0, 0.12), (0.3, 0.8)): 0.08,
    ((185, 260), (0.2, 0.9), (0.3, 0.95)): 0.07,
    ((-40, 30), (0.15, 0.8), (0.6, 1)): 0.03,
}


def render_bed(rng: Generator, size: int) -> np.ndarray:
    """A square of ground with its clutter, as uint8 RGB."""
    boxes = list(GROUNDS)
    tone = np.minimum(colour(rng, *boxes[rng.choice(len(boxes), p=list(GROUNDS.values()))]), 255)
    image = plain(rng, size, tone)
    if tone.max() < 70:  # the weave of cloth
        weave = noise(rng, (size, size), log_uniform(rng, 1, 4)) * rng.uniform(0.03, 0.35)
        image = shade(image, np.exp(weave))
    elif rng.random() < 0.25:
        _rule(rng, image)
    for _ in range(rng.choice(4, p=[0.3, 0.3, 0.25, 0.15])):
        _lay(rng, image, CLUTTER[rng.integers(len(CLUTTER))](rng))
    if rng.random() < 0.25:  # the edge of the lid or of the sheet
        strip = np.rot90(image, int(rng.integers(4)))[: rng.integers(3, size // 4)]
        strip[:] = to_uint8(strip * 0.15 + colour(rng, saturation=(0, 0.25)) * 0.85)
    for _ in range(rng.integers(0, 25)):
        at, axes = rng.integers(0, size, 2).tolist(), rng.geometric(0.5, 2).tolist()
        dirt = colour(rng, (10, 110), (0, 0.7), (0.1, 0.9)).tolist()
        cv2.ellipse(image, at, axes, rng.uniform(0, 180), 0, 360, dirt, -1, cv2.LINE_AA)
    return image


def _rule(rng: Generator, image: np.ndarray) -> None:
    """Graph paper, or lined paper."""
    period, ink = log_uniform(rng, 2.5, 40), colour(rng, (0, 360), (0.1, 0.7), (0.4, 1))
    at = np.arange(len(image), dtype=np.float32) / period
    bold = 1 + (np.rint(at) % 5 == 0) * 0.6 + (np.rint(at) % 10 == 0) * 0.6
    line = np.clip(bold * max(0.5, period / 12) - np.abs(at - np.rint(at)) * period + 0.3, 0, 1)
    line *= bold / 2.2 * rng.uniform(0.4, 1)
    weight = np.maximum(line[:, None], line[None] * (rng.random() < 0.85))[..., None]
    image[:] = to_uint8(image + (ink - image) * weight)


def _card(rng: Generator, height: float, width: float) -> np.ndarray:
    paper = colour(rng, (0, 360), (0, 0.1), (0.75, 1)) if rng.random() < 0.5 else colour(rng)
    return np.full((max(4, int(height)), max(4, int(width)), 4), [*paper, 255], np.uint8)


def _ink(card: np.ndarray) -> tuple[int, ...]:
    return (20, 20, 25, 255) if card[0, 0, :3].max() > 90 or not card.any() else (235,) * 3 + (255,)


def _write(rng: Generator, card: np.ndarray, ink: tuple[float, ...]) -> np.ndarray:
    lines = int(rng.integers(1, 4))
    size = len(card) / lines / 45
    for line in range(lines):
        text = "".join(rng.choice(list(string.ascii_letters + string.digits * 3 + "-- "), 9))
        at = (len(card) // 8, int((line + 0.8) * len(card) / lines))
        weight = max(1, int(size * rng.uniform(1, 4)))
        cv2.putText(card, text, at, int(rng.choice([0, 2, 3, 6])), size, ink, weight, cv2.LINE_AA)
    return card


def _label(rng: Generator) -> np.ndarray:
    height = log_uniform(rng, 20, 260)
    card = _card(rng, height, height * rng.uniform(1, 3.5))
    ink = _ink(card)
    if rng.random() < 0.4:
        bars = np.repeat(rng.random(card.shape[1]) < 0.5, 1 + len(card) // 50)[: card.shape[1]]
        card[len(card) // 10 : len(card) // 2, bars] = ink
    return _write(rng, card, ink)


def _handwriting(rng: Generator) -> np.ndarray:
    height = int(log_uniform(rng, 20, 250))
    ink = colour(rng, saturation=(0, 0.9), value=(0.05, 0.7))
    return _write(rng, np.zeros((height, 3 * height, 4), np.uint8), (*ink.tolist(), 255))


def _ruler(rng: Generator) -> np.ndarray:
    step = log_uniform(rng, 1.2, 12)
    card = _card(rng, step * rng.uniform(8, 30), 700)
    ink = _ink(card)
    for tick in range(1, int(700 / step)):
        x, reach = int(tick * step), len(card) * (1 + (tick % 5 == 0) + (tick % 10 == 0)) // 7
        cv2.line(card, (x, 0), (x, reach), ink, 1 + int(step / 7))
        if tick % 10 == 0:
            cv2.putText(card, str(tick // 10), (x, len(card) * 3 // 4), 0, step / 9, ink, 1)
    return card


def _chart(rng: Generator) -> np.ndarray:
    cell = int(log_uniform(rng, 10, 110))
    patches = np.array([[[*colour(rng), 255] for _ in range(6)] for _ in range(4)], np.uint8)
    card = patches.repeat(cell, 0).repeat(cell, 1)
    card[np.arange(4 * cell) % cell < cell / 7] = (20, 20, 20, 255)
    card[:, np.arange(6 * cell) % cell < cell / 7] = (20, 20, 20, 255)
    return card


def _tape(rng: Generator) -> np.ndarray:
    """Tape, a reference square or a pen; often green, so that colour alone does not make a leaf."""
    height = log_uniform(rng, 12, 160)
    card = _card(rng, height, height * (1 if rng.random() < 0.4 else log_uniform(rng, 1, 14)))
    if rng.random() < 0.4:
        card[..., :3] = colour(rng, (70, 175), (0.3, 1), (0.15, 0.8))
    return card


def _coin(rng: Generator) -> np.ndarray:
    radius = int(log_uniform(rng, 8, 120))
    card = _card(rng, 2 * radius + 3, 2 * radius + 3)
    if rng.random() < 0.6:
        card[..., :3] = colour(rng, (15, 55), (0, 0.7), (0.3, 0.85))
        relief = noise(rng, card.shape, radius / 6).clip(-0.6, 0.6) * 0.3
        card[..., :3] = shade(np.ascontiguousarray(card[..., :3]), np.exp(relief))
    card[np.hypot(*(np.indices(card.shape[:2]) - radius - 1)) > radius] = 0
    return card


CLUTTER: list[Callable[[Generator], np.ndarray]] = [
    _label, _label, _handwriting, _ruler, _ruler, _chart, _tape, _tape, _coin,
]  # fmt: skip


def _lay(rng: Generator, image: np.ndarray, card: np.ndarray) -> None:
    """Put a premultiplied RGBA card anywhere on the image."""
    angle = rng.normal(0, 3) + 90 * rng.integers(4) if rng.random() < 0.7 else rng.uniform(0, 360)
    turn = cv2.getRotationMatrix2D((card.shape[1] / 2, len(card) / 2), angle, 1)
    turn[:, 2] += rng.uniform(0, len(image), 2) - np.array(card.shape[1::-1]) / 2
    laid = cv2.warpAffine(card, turn, image.shape[:2])
    grain = 1 + noise(rng, image.shape, log_uniform(rng, 1, 40)) * log_uniform(rng, 0.005, 0.08)
    under = shade(image, 1 - laid[..., 3] * np.float32(1 / 255))
    image[:] = cv2.add(under, shade(np.ascontiguousarray(laid[..., :3]), grain))
