"""A whole section with its ground truth: a radial strip, or a stem with pith and bark."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.texture import colour, log_uniform, noise, pick, ramp, vary
from phenoscale.simulate.wood import cells, flaws, pores
from phenoscale.simulate.wood.years import Kind, grow, ring_widths

FULL = 150
"""The stored value of an ordinary wall's stain."""


@dataclass(frozen=True)
class Section:
    stains: np.ndarray  # uint8 (y, x, 3): red, blue and dark
    lumens: np.ndarray  # uint8: how much of a pixel a vessel's or tracheid's lumen covers
    radial: np.ndarray  # µm from the start of the first ring
    limits: np.ndarray  # of the rings, likewise
    wood: np.ndarray
    soft: np.ndarray  # bark and pith

    def rings(self) -> np.ndarray:
        """Each pixel's ring, counted from 1, and 0 outside the wood."""
        return (np.searchsorted(self.limits, self.radial, "right") * self.wood).astype(np.uint16)


@dataclass(frozen=True)
class Stem:
    """Its centre is in µm from the image's corner, as (x, y)."""

    centre: tuple[float, float]
    pith: float
    wood: float
    bark: int


def render_section(
    rng: Generator,
    kind: Kind,
    shape: tuple[int, int],
    pixel: float,
    *,
    stem: Stem | None = None,
    ring_width: float | None = None,
    flawed: bool = True,
    bark: bool = False,
) -> Section:
    """Pixels are `pixel` µm wide. A strip has its pith beyond the top, and may end in `bark`."""

    def field(grain: float, amount: float) -> np.ndarray:
        return noise(rng, shape, grain / pixel) * np.float32(amount)

    y, x = np.indices(shape, np.float32) * np.float32(pixel)
    void = flaws.crack(rng, x, y, pixel) if flawed and rng.random() < 0.5 else np.zeros(shape, bool)
    crumpled = log_uniform(rng, 0.4, 1.7)
    x += field(600, log_uniform(rng, 4, 40)) + field(22, crumpled)
    wave = field(900, log_uniform(rng, 10, 75)) + field(170, log_uniform(rng, 1, 8))
    wave += field(22, crumpled)
    width = shape[1] * pixel
    centre = stem.centre if stem else (width / 2, -log_uniform(rng, 1.5 * width + 500, 1e5))
    x, y = x - np.float32(centre[0]), y - np.float32(centre[1])
    heading, radius = np.arctan2(x, y), np.sqrt(x * x + y * y)
    if stem:
        lobes = sum(
            np.cos(n * heading + rng.uniform(0, 7)) * rng.uniform(0, 0.16) / n for n in (1, 2, 3)
        )
        radial = radius * (1 + lobes) + wave * ramp(radius / 2500) - stem.pith
        start, length, thickness = stem.pith, stem.wood, stem.bark
    else:
        radial = radius + wave + x * np.float32(rng.normal(0, 0.14))
        start = float(radial.min()) - rng.uniform(30, 600)
        radial -= start
        length = float(radial.max()) * (rng.uniform(0.5, 0.9) if bark else 1) + 30
        thickness = int(log_uniform(rng, 150, 2000)) * bark
    widths = ring_widths(rng, kind, length, ring_width)
    if thickness:
        widths[-1] = max(widths[-1] - (widths.sum() - length), 0.4 * widths[-1])
    years = grow(rng, kind, start, widths, thickness)
    limits, first, angle = years.boundaries - start, float(heading.min()), float(np.ptp(heading))
    if flawed and len(limits) > 2 and rng.random() < 0.15:
        void |= flaws.split(rng, radial, pick(rng, limits[1:-1].tolist()), pixel)
    dice = rng.random(65536, np.float32)
    stains, lumens, rays = cells.draw_files(
        (heading - first) / angle,
        radius * angle,
        radial,
        cells.lay_files(rng, kind, years, angle),
        years.profile,
        cells.draw_look(rng, kind),
        dice,
        pixel,
    )
    _add_pores(rng, kind, stains, lumens, pores.Ground(radial, heading, rays, limits, pixel), dice)
    wood = (radial >= 0) & (radial < limits[-1])
    if not wood.all():
        void |= _add_soft_tissue(rng, stains, radial, limits[-1], thickness, pixel, dice)
    stains *= np.exp(field(log_uniform(rng, 3, 12), rng.uniform(0.02, 0.1)) + field(800, 0.08))[
        ..., None
    ]
    if rng.random() < 0.25:  # tension wood, or uneven staining
        moved = (
            stains[..., 0]
            * ramp(field(log_uniform(rng, 300, 1500), 1) - 0.5)
            * rng.uniform(0.1, 0.7)
        )
        stains[..., 0] -= moved
        stains[..., 1] += moved
    if flawed:
        void |= flaws.missing(rng, shape, pixel)
    lumens = cv2.convertScaleAbs(lumens * wood, alpha=255)
    _tear(stains, lumens, void)
    if flawed:
        flaws.litter(rng, stains, pixel)
    stored = cv2.convertScaleAbs(np.maximum(stains, 0), alpha=FULL)
    return Section(stored, lumens, radial, limits, wood & ~void, ~wood & ~void)


def _add_pores(
    rng: Generator,
    kind: Kind,
    stains: np.ndarray,
    lumens: np.ndarray,
    ground: pores.Ground,
    dice: np.ndarray,
) -> None:
    pixel, shape = ground.pixel, lumens.shape
    if kind == "conifer":
        if rng.random() < 0.7:
            inside = pores.ducts(rng, ground) + noise(rng, shape, 25 / pixel) * 5
            look = np.array(
                [rng.uniform(0.4, 1.8) / pixel, rng.random(), rng.uniform(0, 0.6), 0.04]
            )
            cells.draw_round_cells(stains, inside > 0, rng.uniform(16, 36) / pixel, look, dice)
            canal = inside - rng.uniform(3, 40)
            stains[(canal > -2) & (canal <= 0)] = (1 - look[1], look[1], rng.uniform(0, 0.5))
            stains[canal > 0] = rng.random(3) * 0.15 * (rng.random() < 0.4)
            lumens[inside > 0] = 0
        return
    outer, inner = pores.vessels(rng, kind, ground)
    inner += noise(rng, shape, 14 / pixel) * np.float32(rng.uniform(0.1, 0.7)) * (inner > outer - 4)
    lumens[:] = ramp(inner / pixel + 0.5)
    wall = rng.uniform((0.9, 0, 0), (1.3, 0.3, 0.1)).astype(np.float32)
    stains += (wall - stains) * ramp(outer / pixel + 0.5)[..., None]
    stains *= 1 - ramp((inner - rng.uniform(0.25, 0.6)) / pixel + 0.5)[..., None]
    if rng.random() < 0.2:  # tyloses
        blocked = (lumens == 1) & (noise(rng, shape, 400 / pixel) > 0.3) & (outer > 4)
        blocked &= cv2.dilate(outer, np.ones((int(70 / pixel),) * 2, np.uint8)) > 45
        look = np.array([0.35 / pixel, rng.random(), 0.2, 0.0])
        cells.draw_round_cells(stains, blocked, rng.uniform(50, 110) / pixel, look, dice)


def _add_soft_tissue(
    rng: Generator,
    stains: np.ndarray,
    radial: np.ndarray,
    cambium: float,
    bark: int,
    pixel: float,
    dice: np.ndarray,
) -> np.ndarray:
    """Draw the pith and the outer bark, and return what lies beyond."""
    shape, depth = radial.shape, (radial - cambium) / max(bark, 1)
    patches = noise(rng, shape, log_uniform(rng, 80, 400) / pixel)
    cortex = (depth > 0.05) & (depth + 0.2 * patches > rng.uniform(0.3, 1))
    for where, full in ((radial < 0, rng.uniform(0, 0.7)), (cortex, rng.uniform(0.3, 1.3))):
        look = np.array(
            [rng.uniform(0.7, 2.5) / pixel, rng.random() ** 0.5, full, rng.random() ** 3 / 2]
        )
        cells.draw_round_cells(stains, where, log_uniform(rng, 18, 70) / pixel, look, dice)
    soft = ((depth > 0) | (radial < 0) & (radial > -rng.uniform(0, 250))).astype(np.float32)
    stains[..., 1] += (
        soft * ramp(0.6 + 0.3 * patches) * rng.uniform(0, 0.8) * (0.4 + stains[..., 1])
    )
    blotches = ramp(noise(rng, shape, log_uniform(rng, 30, 200) / pixel) - rng.uniform(0.3, 2))
    stains += (soft * blotches)[..., None] * np.float32(rng.random(3) * (1, 0.3, 0.6))
    if bark and rng.random() < 0.5:  # bundles of fibres, between wedges of soft ray tissue
        bundles = ramp(noise(rng, shape, rng.uniform(20, 50) / pixel) * 2 - rng.uniform(-0.5, 1))
        bundles *= ramp(patches * 2 + 1 - depth) * (depth > 0.02)
        stains += (np.array([rng.uniform(0.6, 1.2), 0.1, 0], np.float32) - stains) * bundles[
            ..., None
        ]
    depth += patches * 0.02
    cork = depth > 1 - rng.uniform(10, 120) / max(bark, 1)
    stains[cork & (radial > cambium)] += np.float32(rng.random(3) * (1, 0, 0.7))
    return (depth > 1) & (radial > cambium) | (radial >= cambium + bark)


def _tear(stains: np.ndarray, lumens: np.ndarray, void: np.ndarray) -> None:
    """A cell that is torn open has no lumen, and becomes part of the void."""
    if void.any():
        count, labels = cv2.connectedComponents((lumens > 215).view(np.uint8), connectivity=4)
        torn, labels = np.zeros(count, bool), labels.astype(np.int32, copy=False)
        torn[labels[void]] = True
        torn[0] = False
        stains[void] = 0
        void |= torn[labels]
        near = cv2.dilate(void.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        lumens[void | near & (labels == 0)] = 0


def stained(rng: Generator, stains: np.ndarray, *, usual: bool = False) -> np.ndarray:
    """The RGB image. `usual` is safranin with Astra blue, well exposed."""
    kind = 0 if usual else rng.random()
    red, blue = (
        colour(rng, (300, 365), (0.35, 0.85), (0.6, 0.95)),
        colour(rng, (190, 235), (0.4, 0.85), (0.55, 0.9)),
    )
    if kind > 0.92:  # toluidine blue or cresyl violet
        red, blue = (
            colour(rng, (170, 290), (0.4, 0.9), (0.45, 0.85)),
            colour(rng, (260, 320), (0.3, 0.7), (0.5, 0.9)),
        )
    elif kind > 0.86:  # chrysoidine, or no stain
        red, blue = (
            colour(rng, (5, 45), (0.3, 0.85), (0.55, 0.9)),
            colour(rng, (20, 200), (0.1, 0.6), (0.5, 0.9)),
        )
    elif kind > 0.74:  # safranin alone, or with fast green
        blue = (
            red * 0.8 + 45
            if rng.random() < 0.6
            else colour(rng, (130, 185), (0.3, 0.8), (0.5, 0.85))
        )
    dark = colour(rng, (-60, 40), (0.1, 0.7), (0.05, 0.35))
    light = vary(rng, np.full(3, 238, np.float32), 0.02 if usual else 0.06, 0.01 if usual else 0.03)
    strength = (
        1 if usual else rng.uniform(0.75, 1.2) if rng.random() < 0.75 else rng.uniform(0.3, 0.8)
    )
    absorbed = (1 - np.stack([red, blue, dark], 1) / 255) * (strength, max(strength, 0.8), 1)
    return cv2.transform(stains, np.column_stack([-absorbed * light[:, None] / FULL, light]))
