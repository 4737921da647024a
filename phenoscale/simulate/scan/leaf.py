"""One leaf in colour, with its blade, petiole and veins known exactly."""

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.scan import venation
from phenoscale.simulate.scan.blemishes import bite, blemish
from phenoscale.simulate.scan.form import Form, Stroke, draw_form
from phenoscale.simulate.texture import (
    blend,
    blur,
    colour,
    log_uniform,
    noise,
    ramp,
    to_uint8,
    vary,
)

BLADE, STALK, VEIN = range(3)
"""The planes of a leaf's labels. The blade includes its veins; the stalk lies outside it."""

LAMINAE = {
    ((75, 125), (0.4, 0.85), (0.18, 0.55)): 0.3,  # upper side
    ((70, 125), (0.15, 0.5), (0.35, 0.78)): 0.3,  # under side
    ((60, 105), (0.7, 1), (0.3, 0.8)): 0.15,  # lit from behind
    ((38, 70), (0.35, 0.95), (0.2, 0.85)): 0.12,  # yellowing, or pressed
    ((-25, 40), (0.3, 0.95), (0.15, 0.6)): 0.08,  # red or dead
    ((60, 170), (0.05, 0.4), (0.12, 0.6)): 0.05,  # waxy or woolly
}


def render_leaf(rng: Generator, length: float) -> Labelled:
    """A leaf whose blade is about `length` pixels long. Its colours run on past its edge."""
    form, shape = _in_pixels(draw_form(rng), length)
    blade, stalk, main, main_label = (venation.canvas(shape) for _ in range(4))
    for outline in form.outlines:
        venation.fill(blade, outline)
    bite(rng, blade, form.outlines[0], length)
    for stroke in filter(None, (form.rachis, form.petiole)):
        venation.draw_stroke(stalk, stroke)
    for stroke in filter(None, [*form.veins, form.rachis, form.petiole]):
        venation.draw_stroke(main, stroke, 0.3)
        venation.draw_stroke(main_label, stroke, 0.75)
    inside = venation.cover(blade)
    outside = ramp(venation.cover(stalk) - inside)

    image = _lamina(rng, shape, length)
    base = image[:: len(image) // 8, ::16].mean((0, 1))
    tones, grain = _vein_tones(rng, base), log_uniform(rng, 0.008, 0.07)
    clarity = np.abs(tones[0] - base) @ (0.3, 0.55, 0.15) / (3 + 0.7 * grain * base[1])
    minor, minor_label, faint = _minor_veins(rng, inside, form, length, clarity)
    ribs = venation.cover(main)
    _paint_veins(rng, image, tones, grain, ribs, minor, form.veins[0].radii[0])
    over = venation.cover(stalk)
    if form.petiole and (form.folded or rng.random() < 0.7):
        spread = length / 300 if form.folded else length * log_uniform(rng, 0.01, 0.06)
        for patchy in (1, ramp(noise(rng, shape, length / 5) + 0.3)):
            tone = colour(rng, (-15, 85), (0.1, 0.75), (0.25, 0.85))
            flush = ramp(blur(over if form.folded else outside, spread) * 10) * ribs * patchy
            blend(image, tone, flush * rng.uniform(0.3, 1))
        cut = np.zeros(shape, np.float32)  # the foot dries to a colour of its own
        foot, radius = form.petiole.points[-1], form.petiole.radii[-1] * rng.uniform(0.5, 3)
        cv2.circle(cut, (int(foot.real), int(foot.imag)), int(radius) + 1, (1,), -1)
        blend(
            image, colour(rng, (5, 85), (0.3, 0.85), (0.15, 0.8)), blur(cut, radius / 3) * outside
        )
    hidden = blemish(rng, image, inside, ribs, length)

    veins = np.maximum(venation.cover(main_label), minor_label)
    targets = np.dstack([inside, outside, veins * inside])
    known = np.full(targets.shape, 255, np.uint8)
    known[..., VEIN][((faint > 0.2) & (veins < 0.3)) | ((hidden > 0.5) & (veins > 0.2))] = 0
    if form.folded:
        known[over > 0.1, VEIN] = 0
    return Labelled(to_uint8(image), to_uint8(targets * 255), known)


def _in_pixels(form: Form, length: float) -> tuple[Form, tuple[int, int]]:
    points = np.concatenate([*form.outlines, form.petiole.points if form.petiole else []]) * length
    margin = 6 + length / 25
    corner = points.real.min() + 1j * points.imag.min() - margin * (1 + 1j)

    def moved(stroke: Stroke) -> Stroke:
        return Stroke(stroke.points * length - corner, stroke.radii * length)

    scaled = Form(
        [outline * length - corner for outline in form.outlines],
        [moved(vein) for vein in form.veins],
        form.rachis and moved(form.rachis),
        form.petiole and moved(form.petiole),
        form.folded,
    )
    return scaled, (int(np.ptp(points.imag) + 2 * margin), int(np.ptp(points.real) + 2 * margin))


def _lamina(rng: Generator, shape: tuple[int, int], length: float) -> np.ndarray:
    boxes = list(LAMINAE)
    base = colour(rng, *boxes[rng.choice(len(boxes), p=list(LAMINAE.values()))])
    image = np.full((*shape, 3), base, np.float32)
    patches = noise(rng, shape, length * log_uniform(rng, 0.04, 0.5)) + rng.uniform(-1, 0.5)
    blend(image, vary(rng, base, 0.15, 0.12), ramp(patches * log_uniform(rng, 0.2, 1.5)))
    return image


def _minor_veins(
    rng: Generator, inside: np.ndarray, form: Form, length: float, clarity: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their paint; the label of those that show; and where they are too faint to judge.

    `clarity` is the contrast of full paint over the noise.
    """
    paint, label, faint = (venation.canvas(inside.shape) for _ in range(3))
    width = max(1.2, form.veins[-1].radii[0] * rng.uniform(0.9, 2.2))
    fading, thinning = rng.uniform(0.4, 0.9), rng.uniform(0.65, 0.9)
    orders = list(venation.minor_orders(rng, inside, form.veins, length))
    for order, curves in reversed(list(enumerate(orders[: rng.integers(1, 8)]))):
        for part, factor in zip(range(3), (0.75, 1, 1.25), strict=True):
            wide = max(0.8, width * thinning**order * factor)
            strength = min(1, fading**order * factor)
            venation.draw_curves(paint, curves[part::3], wide, 255 * strength)
            if (shows := clarity * strength * min(wide, 3) / 2) > 0.7:
                venation.draw_curves(
                    label if shows > 1.5 else faint, curves[part::3], max(wide, 1.5)
                )
    return venation.cover(paint), venation.cover(label), venation.cover(faint)


def _vein_tones(rng: Generator, base: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colours of small and of large veins. Each is paler or darker than the lamina."""
    pale = colour(rng, (45, 85), (0.15, 0.75), (0.7, 1))
    pale = base + (np.maximum(pale, base + 50) - base) * rng.uniform(0.25, 0.9)
    dark = vary(rng, base * (0.95, 1, 0.7), 0, 0.04) * np.float32(rng.uniform(0.5, 0.85))
    red = colour(rng, (-20, 30), (0.4, 0.9), (0.2, 0.6))
    pairs = [(pale, pale), (dark, pale), (dark, dark), (pale, dark), (pale, red)]
    return pairs[rng.choice(5, p=[0.45, 0.25, 0.15, 0.08, 0.07])]


def _paint_veins(
    rng: Generator,
    image: np.ndarray,
    tones: tuple[np.ndarray, np.ndarray],
    grain: float,
    ribs: np.ndarray,
    minor: np.ndarray,
    radius: float,
) -> None:
    """Veins have their own colour, and stand out of the lamina or are sunk into it."""
    shape, (small, large) = ribs.shape, tones
    if rng.random() < 0.3:
        glow = ramp(blur(ribs, radius * rng.uniform(0.6, 3)) * 2) * rng.uniform(0.2, 0.6)
        blend(image, vary(rng, image[0, 0], 0.25, 0.12), glow)
    uneven = 1 + noise(rng, shape, log_uniform(rng, 4, 60)) * rng.uniform(0, 0.35)
    blend(image, small, ramp(minor * uneven * 0.85))
    core = blur(ribs, max(0.8, radius * rng.uniform(0.25, 0.7)))
    blend(image, small if rng.random() < 0.7 else large, ramp(ribs * (0.5 + uneven / 3)))
    blend(image, large, ribs * ramp((core - rng.uniform(0.3, 0.6)) * rng.uniform(2, 5)))

    light = np.zeros(shape, np.float32)
    height = core * radius * rng.uniform(0, 0.5) + blur(minor + ribs, 1) * rng.uniform(0, 0.4)
    quilt = log_uniform(rng, 3, 18)
    height += blur(ribs + minor / 2, quilt) * quilt * rng.uniform(0, 2) * (rng.random() < 0.5)
    height += noise(rng, shape, quilt * 6) * quilt * rng.uniform(0, 0.4)
    for slope in np.gradient(height):
        light += slope * np.float32(rng.normal(0, 0.7))
    light -= ramp(core - ribs) * rng.uniform(0, 0.8) * (rng.random() < 0.5)  # the shade beside
    light += ribs * core * noise(rng, shape, 1.6) * log_uniform(rng, 0.01, 0.14)  # hairs
    light += noise(rng, shape, rng.uniform(1, 1.8)) * grain
    for size in (log_uniform(rng, 2, 6), 14):
        light += noise(rng, shape, size) * log_uniform(rng, 0.004, 0.03)
    image *= cv2.merge([np.exp(light.clip(-0.8, 0.6))] * 3)
