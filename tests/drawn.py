"""Leaves and vein networks drawn from known geometry, at any angle. Points are complex."""

import numpy as np

SIZE = 700
CENTRE = SIZE / 2 * (1 + 1j) + 0.3 + 0.17j


def plane(degrees, size=SIZE):
    """Each pixel's place in a drawing that is turned by this angle about the centre."""
    y, x = np.indices((size, size))
    return (x + 1j * y - CENTRE * size / SIZE) * np.exp(-1j * np.radians(degrees))


def lines(segments, degrees):
    """The pixels within half a width of each (start, end, width)."""
    at, mask = plane(degrees), np.zeros((SIZE, SIZE), bool)
    for start, end, width in segments:
        along = ((at - start) / (end - start)).real.clip(0, 1)
        mask |= np.abs(at - start - along * (end - start)) <= width / 2
    return mask


def length(segments):
    return sum(abs(end - start) for start, end, _ in segments)


def lattice(width):
    """Five lines by five, which overshoot: 25 crossings, 20 ends and 16 cells of 80 px."""
    return [
        (turn * (at * 1j - 220), turn * (at * 1j + 220), width)
        for at in range(-160, 161, 80)
        for turn in (1, 1j)
    ]


def feather():
    """A midrib of 12 px with ten side veins of 5 px, each with a twig of 2.5 px."""
    segments = [(-300, 300, 12)]
    for index in range(10):
        start, heading = index * 52 - 260, np.exp(1j * np.radians(70) * (-1) ** index)
        segments.append((start, start + 200 * heading, 5))
        segments.append((start + 120 * heading, start + 120 * heading + 55, 2.5))
    return segments


def toothed(count, degrees, depth=14):
    at = plane(degrees)
    saw = np.angle(at) / (2 * np.pi) * count % 1
    round_leaf = np.abs(at.real + 1.3j * at.imag)
    return round_leaf < 290 + depth * np.minimum(saw / 0.75, (1 - saw) / 0.25)


def arc(radius, sweep, width, degrees):
    """A band with square ends along `sweep` radians of a circle."""
    at = plane(degrees) + radius - 20
    return (np.abs(np.abs(at) - radius) <= width / 2) & (np.abs(np.angle(at)) <= sweep / 2)
