"""Counting the teeth of a leaf's margin."""

import math

import cv2
import numpy as np

SHALLOWEST = 0.002
"""A notch is at least this share of the blade's diameter deep, and a pixel and a half."""

LEAST_TURN = math.radians(15)


def count_teeth(corners: np.ndarray) -> int:
    """The notches of a clockwise outline of (n, 2) corners. One follows each tooth or lobe."""
    points = np.append(corners, corners[:1], 0) @ np.array([1, 1j])
    arc = np.concatenate([[0], np.abs(np.diff(points)).cumsum()])
    even = _smoothed(np.interp(np.arange(arc[-1]), arc, points), 1.5)
    diameter = 2 * math.sqrt(cv2.contourArea(corners.astype(np.int32)) / math.pi)
    even = np.roll(even, -int(np.abs(even - even.mean()).argmax()))
    line = np.append(even, even[0]).astype(np.complex64).view(np.float32).reshape(-1, 2)
    half, depth = len(line) // 2, max(1.5, SHALLOWEST * diameter)
    halves = (
        cv2.approxPolyDP(part, depth, False)[:-1, 0] for part in (line[: half + 1], line[half:])
    )
    sides = np.diff(np.concatenate([*halves, line[:1]]) @ np.array([1, 1j]))
    turns = np.angle(sides / np.roll(sides, 1))
    hollow = turns < 0
    runs = np.cumsum(hollow & ~np.roll(hollow, 1))
    return int(np.count_nonzero(np.bincount(runs[hollow], -turns[hollow]) > LEAST_TURN))


def _smoothed(points: np.ndarray, sigma: float) -> np.ndarray:
    gains = np.exp(-2 * (np.pi * sigma * np.fft.fftfreq(len(points))) ** 2)
    return np.fft.ifft(np.fft.fft(points) * gains)
