"""Everything in a view that is not plant: walls, rails, the pot, its carrier and the supports."""

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate import surfaces
from phenoscale.simulate.ground import add_equipment
from phenoscale.simulate.texture import colour, log_uniform, noise, pick, to_uint8

WALLS = (
    ((0, 360), (0, 0.05), (0.9, 1.15)),
    ((15, 130), (0.04, 0.22), (0.5, 1)),
    ((0, 360), (0, 0.08), (0.45, 0.9)),
    ((195, 240), (0.3, 0.9), (0.3, 0.95)),
    ((0, 360), (0, 0.4), (0.02, 0.2)),
)
PARTS = (
    *[((0, 360), (0, 0.25), (0.02, 0.2))] * 3,
    *[((0, 360), (0, 0.1), (0.3, 1))] * 3,
    ((40, 150), (0.03, 0.2), (0.1, 0.7)),
    ((8, 32), (0.6, 1), (0.45, 0.95)),
    ((200, 240), (0.35, 0.9), (0.3, 0.9)),
    ((-10, 58), (0.3, 1), (0.4, 1)),
)


def walls(rng: Generator, size: int) -> np.ndarray:
    """A cabinet with nothing in it."""
    box = WALLS[rng.choice(5, p=[0.3, 0.24, 0.12, 0.2, 0.14])]
    small = np.full((size // 4, size // 4, 3), to_uint8(colour(rng, *box)))
    light = np.stack([noise(rng, small.shape, size / 10) * 0.025 for _ in range(3)], 2)
    light += noise(rng, small.shape, size / 8)[..., None] * rng.uniform(0, 0.16)
    image = cv2.resize(to_uint8(small * np.exp(light)), (size, size))
    for _ in range(rng.poisson(5)):
        angle = rng.integers(2) * np.pi / 2 + rng.normal(0, 0.02 if rng.random() < 0.7 else 0.5)
        middle, way = complex(*rng.uniform(0, size, 2)), np.exp(1j * angle)
        half, width = size * rng.uniform(0.2, 1) * way, size * log_uniform(rng, 0.002, 0.09)
        for _ in range(rng.integers(1, 3)):
            rod(rng, image, middle - half, middle + half, width, colour(rng, *pick(rng, PARTS)))
            middle += 1j * way * width * rng.uniform(0.7, 3)
    for _ in range(rng.poisson(1.5)):
        add_equipment(rng, image)
    _screws(rng, image, rng.uniform(0, size, (rng.poisson(8), 2)), size * 0.008)
    return image


def rod(
    rng: Generator, image: np.ndarray, start: complex, end: complex, width: float, tone: np.ndarray
) -> np.ndarray:
    """A bar with stripes of light along it. Returns its corners."""
    across = 1j * (end - start) / (abs(end - start) + 1e-6) * width
    cuts = np.concatenate([[-0.5], np.sort(rng.uniform(-0.5, 0.5, rng.integers(0, 6))), [0.5]])
    contrast = rng.uniform(0.03, 0.45)
    for low, high in zip([-0.5, *cuts[:-1]][::-1], [0.5, *cuts[1:]][::-1], strict=True):
        points = np.array(
            [start + low * across, end + low * across, end + high * across, start + high * across]
        )
        corners = np.column_stack([points.real, points.imag]).astype(np.int32)
        if (low, high) != (-0.5, 0.5) or len(cuts) == 2:
            cv2.fillConvexPoly(
                image, corners, to_uint8(tone * np.exp(rng.normal(0, contrast))).tolist()
            )
    return corners


def _screws(rng: Generator, image: np.ndarray, points: np.ndarray, radius: float) -> None:
    for x, y in points.astype(int).tolist():
        own = int(radius * log_uniform(rng, 0.2, 1.8)) + 1
        cv2.circle(image, (x, y), own, colour(rng, *pick(rng, PARTS[:6])).tolist(), -1)
        cv2.circle(image, (x, y), own // 2, colour(rng, *pick(rng, PARTS[:6])).tolist(), -1)


def pot(rng: Generator, image: np.ndarray, base: complex, radius: float, *, above: bool) -> None:
    """A pot whose soil is at `base`, on its carrier."""
    tone, size = surfaces.plastic_colour(rng), len(image)
    if above:
        way = np.exp(1j * (rng.integers(2) * np.pi / 2 + rng.normal(0, 0.02)))
        for offset, width in ((0, 1.2), (-0.8, 0.35), (0.8, 0.35)) if rng.random() < 0.7 else ():
            middle, own = base + 1j * way * radius * offset, colour(rng, *pick(rng, PARTS[:6]))
            rod(rng, image, middle - size * way, middle + size * way, width * radius, own)
        plate = radius * rng.uniform(1, 1.3) * way
        rod(rng, image, base - plate, base + plate, 2 * abs(plate), colour(rng, *pick(rng, PARTS)))
    else:
        depth = radius * rng.uniform(1.5, 4)
        rod(rng, image, base, base + 1j * depth, 2 * radius, tone)
        for _ in range(rng.integers(0, 9)):
            at = base + radius * rng.uniform(-1.2, 1.2) + 1j * depth * rng.uniform(0.4, 1.3)
            half = radius * rng.uniform(0.2, 1.4) * pick(rng, [1, 1j])
            rod(
                rng,
                image,
                at - half,
                at + half,
                radius * rng.uniform(0.05, 0.5),
                colour(rng, *pick(rng, PARTS)),
            )
        corner = base + radius * (-0.6 + 1j * rng.uniform(0.5, 1.2))
        text, ink = f"|||l|{rng.integers(9999)}", (30, 25, 30)
        cv2.putText(
            image,
            text,
            (int(corner.real), int(corner.imag)),
            0,
            radius / 130,
            ink,
            1 + int(radius / 70),
        )
    side = int(2 * radius) + 8
    soil = (surfaces.soil if rng.random() < 0.75 else surfaces.mesh)(rng, side)
    soil = surfaces.overgrow(rng, soil) if rng.random() < 0.2 else soil
    flat = 1 if above else rng.uniform(0.01, 0.3)
    centre, axes = (int(base.real), int(base.imag)), (int(radius), int(radius * flat) + 1)
    opening = cv2.ellipse(np.zeros((size, size), np.uint8), centre, axes, 0, 0, 360, 1, -1)
    y, x = np.nonzero(opening)
    image[y, x] = soil[y % side, x % side]
    cv2.ellipse(
        image,
        centre,
        axes,
        0,
        0,
        360,
        (0.8 * tone).tolist(),
        1 + int(radius * 0.07),
    )
    _screws(
        rng,
        image,
        rng.normal((base.real, base.imag + 1.5 * radius * (not above)), radius, (4, 2)),
        radius * 0.07,
    )


def supports(
    rng: Generator, base: complex, radius: float, height: float, *, above: bool
) -> list[tuple[np.ndarray, int, list[float]]]:
    """A cage, stakes or a label: each wire's vertices, thickness and colour."""
    wires, box = (
        [],
        pick(rng, [*PARTS[2:5], *PARTS[-2:], PARTS[-2], ((28, 45), (0.3, 0.6), (0.5, 0.85))]),
    )
    tone, width = colour(rng, *box), int(height * log_uniform(rng, 0.002, 0.012)) + 1
    tall, flat = height * rng.uniform(0.4, 1), 1 if above else rng.uniform(0, 0.15)
    if rng.random() < 0.3:
        flare, turn = rng.uniform(1, 1.8), np.linspace(0, 2 * np.pi, 40)
        ring = radius * (np.cos(turn) + 1j * flat * np.sin(turn))
        rise = 0 if above else -1j * tall
        wires += [
            base + rise * level + ring * (1 + (flare - 1) * level)
            for level in np.linspace(1, 0.3, rng.integers(1, 5))
        ]
        posts = ring[rng.integers(8) :: rng.integers(6, 14)]
        wires += [base + np.array([post, post * flare + rise]) for post in posts]
    elif rng.random() < 0.3:
        for _ in range(rng.integers(1, 3)):
            foot = base + rng.normal(0, radius / 4)
            wires.append(
                np.array(
                    [
                        foot,
                        foot
                        + (
                            complex(*rng.normal(0, radius, 2))
                            if above
                            else rng.normal(0, 0.04 * tall) - 1j * tall
                        ),
                    ]
                )
            )
    drawn = [(wire, width, tone) for wire in wires]
    if rng.random() < 0.25:
        foot = base + rng.uniform(-0.8, 0.8) * radius
        label = np.array(
            [foot, foot + radius * rng.uniform(0.4, 1.3) * np.exp(1j * rng.normal(-1.57, 0.3))]
        )
        drawn.append(
            (
                label,
                int(radius * rng.uniform(0.12, 0.3)) + 1,
                colour(rng, *pick(rng, [PARTS[3], PARTS[-1]])),
            )
        )
    return [
        (np.column_stack([w.real, w.imag]).astype(np.int32), n, c.tolist()) for w, n, c in drawn
    ]
