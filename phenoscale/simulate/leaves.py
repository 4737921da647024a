"""One rosette leaf: its outline, relief, veins and colour."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from phenoscale.schema.states import ANTHOCYANIN, GREEN, SENESCENT
from phenoscale.simulate.texture import blend, colour, log_uniform, noise, ramp, vary


@dataclass(frozen=True)
class Form:
    """What the leaves of one plant have in common."""

    petiole: float  # share of the leaf's length
    width: float  # the blade's width over its length
    widest: float  # where the blade is widest, from base (0) to tip (1)
    bluntness: float
    stalk: float  # the petiole's width over the blade's
    taper: float  # how far the blade runs down the petiole
    teeth: float
    tooth_count: float
    notch: float
    relief: float
    veins: float
    gloss: float
    hairs: float
    dark_base: float
    purple_base: float
    detail: float  # 0 leaves each leaf one even colour, as heavy denoising does

    @classmethod
    def draw(cls, rng: Generator, stressed: bool) -> "Form":
        """Draw a form, anywhere from cress to cabbage, tobacco and dandelion."""
        narrow = rng.random() < 0.1
        return cls(
            petiole=0.6 * rng.random() ** 0.6,
            width=rng.uniform(0.1, 0.35) if narrow else rng.uniform(0.4, 1.1),
            widest=rng.uniform(0.35, 0.68),
            bluntness=rng.uniform(0.38, 0.68),
            stalk=log_uniform(rng, 0.06, 0.26),
            taper=rng.random() ** 3,
            teeth=rng.choice([0, 0.02, 0.06, 0.25], p=[0.4, 0.38, 0.18, 0.04]),
            tooth_count=rng.uniform(3, 11),
            notch=rng.uniform(0.05, 0.25) * (rng.random() < 0.35),
            relief=rng.uniform(0.15, 1.2),
            veins=rng.random() ** 2,
            gloss=rng.random() ** 3,
            hairs=rng.random() * (rng.random() < 0.35),
            dark_base=rng.uniform(0, 0.8) * (rng.random() < (0.7 if stressed else 0.35)),
            purple_base=rng.random() * (rng.random() < (0.6 if stressed else 0.15)),
            detail=1 if rng.random() < 0.78 else max(0, rng.uniform(-0.4, 0.5)),
        )


def state_colour(rng: Generator, state: int) -> np.ndarray:
    """Draw a typical colour for tissue in this state."""
    pick = rng.random()
    if state == GREEN:
        if pick < 0.45:
            return colour(rng, (68, 112), (0.35, 0.9), (0.25, 0.8))
        if pick < 0.57:  # olive, under warm light
            return colour(rng, (56, 72), (0.4, 0.95), (0.22, 0.62))
        if pick < 0.87:
            return colour(rng, (75, 140), (0.2, 0.7), (0.1, 0.36))
        return colour(rng, (85, 160), (0.2, 0.65), (0.35, 0.85))
    if state == ANTHOCYANIN:
        if pick < 0.6:
            return colour(rng, (305, 355), (0.45, 0.85), (0.22, 0.58))
        return colour(rng, (275, 372), (0.22, 0.6), (0.16, 0.45))
    if pick < 0.25:
        return colour(rng, (42, 58), (0.4, 0.85), (0.55, 0.95))  # yellow
    if pick < 0.55:
        return colour(rng, (20, 46), (0.25, 0.62), (0.45, 0.9))  # tan to brown
    if pick < 0.77:
        return colour(rng, (-18, 28), (0.22, 0.6), (0.7, 1.1))  # pink: dead after purple
    return colour(rng, (5, 55), (0.02, 0.28), (0.8, 1.35))  # bleached, often overexposed


def render_leaf(
    rng: Generator, form: Form, length: float, state: int, base: np.ndarray, notched: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Render a leaf lying along x, attached at the middle of the left edge.

    Returns float32 RGBA, with colour multiplied by an alpha of 0 to 1, and the uint8 states.
    """
    dead = state == SENESCENT
    start = length * np.clip(form.petiole * rng.uniform(0.7, 1.25), 0.01, 0.65)
    blade = length - start
    half = max(1.2, blade * form.width * rng.uniform(0.8, 1.15) / 2)
    half *= 1.4 if notched else rng.uniform(0.6, 1) if dead else 1
    bend = length * rng.normal(0, 0.13 if dead else 0.06)
    reach = int(half * 1.45 + abs(bend)) + 3
    x = np.arange(int(length) + 3, dtype=np.float32)
    along = np.clip((x - start) / blade, 0, 1)
    y = (
        np.arange(-reach, reach + 1, dtype=np.float32)[:, None]
        - np.float32(bend) * (x / length) ** 2
    )
    shape = y.shape

    stalk = max(0.6, half * form.stalk)
    sides = [_margin(rng, form, along, x / max(start, 1), half, stalk, dead) for _ in range(2)]
    margin = np.where(y > 0, sides[0], sides[1])
    slope = np.sqrt(1 + np.gradient(sides[0]) ** 2)
    alpha = ramp((margin - np.abs(y)) / slope + 0.5) * ramp(length - x + 0.5)
    if notched:
        alpha *= ramp(length - form.notch * blade + np.abs(y) * 0.7 - x)
    across = np.clip(y / (margin + 1), -1, 1)

    rgb = np.empty((*shape, 3), np.float32)
    rgb[:] = base
    patches = noise(rng, shape, blade / 3)
    other = state_colour(rng, state) if dead else vary(rng, base, 0.12, 0.08)
    blend(rgb, other, ramp(patches * 0.4 + 0.3))
    states = np.full(shape, state, np.uint8)
    if state == GREEN and form.purple_base:
        dusk = colour(rng, (275, 345), (0.2, 0.55), (0.1, 0.28))
        blend(rgb, dusk, form.purple_base * ramp(1.1 - 2.4 * x / length + 0.9 * across**2))
    elif state == ANTHOCYANIN and rng.random() < 0.4:
        blend(rgb, state_colour(rng, GREEN) * 0.6, ramp(0.3 - 0.3 * x / length + 0.12 * patches))
    if not dead and rng.random() < 0.07:  # dying back from the tip
        dieback = ramp((along - rng.uniform(0.45, 0.9) + 0.1 * patches + 0.2 * across**2) * 9)
        blend(rgb, state_colour(rng, SENESCENT), dieback)
        states[dieback > 0.5] = SENESCENT

    midrib = ramp((stalk * (1.05 - along) ** 1.5 + 0.4 - np.abs(y)) / (0.8 + stalk / 2))
    phase = (x - np.abs(y) * rng.uniform(0.6, 1.4)) / blade * rng.uniform(3, 7) + patches * 0.08
    ribs = np.abs(phase - np.floor(phase) - 0.5)
    pale = base * rng.uniform(1.05, 1.6) + rng.uniform(0, 35)
    side_veins = ramp(1 - ribs * 14) * (along > 0) * (form.veins * 0.45)
    blend(rgb, pale, np.maximum(midrib * (0.2 + 0.6 * form.veins), side_veins))

    light = form.relief * (
        rng.normal(0, 0.25) * np.tanh((along - rng.random() + across * rng.normal(0, 0.3)) * 12)
        + rng.normal(0, 0.2) * across
        + rng.normal(0, 0.07) * np.sign(y)
        - rng.uniform(-0.15, 0.6) * across**2
        + rng.normal(0, 0.25) * (along - 0.5)
        + 0.2 * form.veins * (ribs - 0.25)
        + (0.15 if dead else 0.07) * noise(rng, shape, blade / rng.uniform(4, 14))
    )
    fine = noise(rng, shape, 1 + blade / 90)
    light += fine * rng.uniform(0.005, 0.06)
    light -= form.dark_base * 2 * ramp(1 - x / (0.55 * length))
    rgb *= np.exp(light, dtype=np.float32)[..., None]
    sheen = form.gloss * 0.5 * ramp(noise(rng, shape, blade / 4) - 0.5 + 0.3 * fine)
    sheen += form.hairs * 0.5 * ramp(fine - 1.5)
    rgb += (sheen * min(1.5 * base.max(), 200))[..., None]
    if rng.random() < 0.12:  # crumbs of soil and small lesions
        crumbs = ramp((noise(rng, shape, 2 + blade / 30) - 2.1) * 5)
        blend(rgb, colour(rng, (15, 50), (0.2, 0.6), (0.08, 0.7)), crumbs)
    if form.detail < 1:
        rgb = base + (rgb - base) * form.detail
        states[:] = state
    rgb = np.clip(rgb, 0, 255) * alpha[..., None]
    return np.dstack([rgb, alpha]).astype(np.float32), states


def _margin(
    rng: Generator,
    form: Form,
    along: np.ndarray,
    up_stalk: np.ndarray,
    half: float,
    stalk: float,
    shrivelled: bool,
) -> np.ndarray:
    """Distance from the midrib to one margin, at each step along the leaf."""
    skewed = along ** (np.log(0.5) / np.log(form.widest))
    profile = (4 * skewed * (1 - skewed)) ** form.bluntness
    profile *= 1 + form.teeth * np.sin(2 * np.pi * (along * form.tooth_count + rng.random()))
    waves = noise(rng, (1, len(along)), len(along) / 7)[0]
    profile *= rng.uniform(0.9, 1.1) + waves * (0.13 if shrivelled else 0.03)
    wing = stalk + form.taper * 0.35 * half * np.minimum(up_stalk, 1.5) ** 3
    petiole = np.minimum(wing, 0.7 * half) * ramp(2 - 4 * along)
    return (((half * profile) ** 4 + petiole**4) ** 0.25).astype(np.float32)
