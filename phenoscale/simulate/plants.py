"""A whole rosette, cut out and ready to be placed in a scene."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.schema.states import ANTHOCYANIN, GREEN, SENESCENT
from phenoscale.simulate.leaves import Form, render_leaf, state_colour
from phenoscale.simulate.texture import colour, to_uint8, vary

GOLDEN_ANGLE = 137.5
CRESS = Form(
    petiole=0.35, width=0.65, widest=0.55, bluntness=0.5, stalk=0.18, taper=0.4, teeth=0.02,
    tooth_count=6, notch=0, relief=0.5, veins=0.3, gloss=0.1, hairs=0.2, dark_base=0, purple_base=0,
    detail=1,
)  # fmt: skip


@dataclass(frozen=True)
class Sprite:
    """A square cut-out of one plant."""

    rgba: np.ndarray  # uint8, colour multiplied by alpha
    states: np.ndarray  # uint8, defined a little beyond the outline
    centred: bool = True  # False where the middle is only roughly the centre

    @property
    def radius(self) -> float:
        return (self.states.shape[0] - 1) / 2


def render_plant(
    rng: Generator, radius: float, *, stressed: bool = False, typical: bool = False
) -> Sprite:
    """Render a rosette whose longest leaves reach `radius` pixels from its centre.

    The older leaves of a `stressed` plant are purple or dead. A `typical` one is like thale cress;
    others are as varied as training needs.
    """
    form = Form.draw(rng, stressed)
    most = np.clip(radius / 3, 6, 44 if stressed else 30)
    count = int(2 + (most - 2) * rng.random() ** (0.7 if stressed else 2.2) + 0.5)
    if count > 12:
        form = replace(form, width=min(form.width, rng.uniform(0.3, 0.7)))
    colours = {state: state_colour(rng, state) for state in (GREEN, SENESCENT, ANTHOCYANIN)}
    if typical:
        form, count = CRESS, int(rng.integers(9, 14)) + 10 * stressed
        colours[GREEN] = colour(rng, (85, 105), (0.55, 0.75), (0.45, 0.65))
    dead_until, purple_until = 0.0, 0.0
    if stressed:
        dead_until = rng.uniform(0.05, 0.55) * (rng.random() < 0.75)
        purple_until = dead_until + rng.uniform(0.15, 0.7) * (rng.random() < 0.7)
    longest_at = 0 if stressed and rng.random() < 0.6 else rng.uniform(0, 0.5)

    middle = int(radius * 1.1) + 4
    canvas = np.zeros((2 * middle + 1, 2 * middle + 1, 4), np.float32)
    states = np.zeros(canvas.shape[:2], np.uint8)
    angle, shadow = rng.uniform(0, 360), rng.uniform(0.05, 0.75) * form.detail
    spread = 1 if form.detail else rng.choice([0, 1])
    for index in range(count):
        youth = index / count
        rank = youth + rng.normal(0, 0.06) if stressed else 1
        state = SENESCENT if dead_until and rank < dead_until else GREEN
        if state == GREEN and purple_until > dead_until and rank < purple_until:
            state = ANTHOCYANIN
        if youth < longest_at:
            size = 0.45 + 0.55 * youth / longest_at
        else:
            size = 1 - 0.9 * ((youth - longest_at) / (1 - longest_at)) ** 1.5
        base = vary(rng, colours[state], 0.17 * spread, 0.035 * spread)
        if state == SENESCENT and rng.random() < 0.5:
            base = state_colour(rng, state)
        leaf, leaf_states = render_leaf(
            rng,
            replace(form, petiole=form.petiole * (1 - youth**3)),
            max(4.0, radius * size * rng.uniform(0.82, 1)),
            state,
            base,
            notched=index < 2 and form.notch > 0,
        )
        angle += (180, 90, 180)[index - 1] if 0 < index < 4 else GOLDEN_ANGLE
        _lay(canvas, states, leaf, leaf_states, angle + rng.normal(0, 9), shadow)
    canvas[..., 3] *= 255
    return Sprite(to_uint8(canvas), spread_states(states))


def spread_states(states: np.ndarray) -> np.ndarray:
    """Carry states past the outline, so that a resampled edge pixel always finds one."""
    return np.where(states > 0, states, cv2.dilate(states, np.ones((5, 5), np.uint8)))


def _lay(
    canvas: np.ndarray,
    states: np.ndarray,
    leaf: np.ndarray,
    leaf_states: np.ndarray,
    angle: float,
    shadow: float,
) -> None:
    """Turn a leaf about its base and put it, with its shadow, on top of the older ones."""
    height, width = leaf_states.shape
    side = len(canvas)
    turn = cv2.getRotationMatrix2D((0, height // 2), angle, 1)
    turn[:, 2] += (side // 2, side // 2 - height // 2)
    corners = np.array([[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1]]) @ turn.T
    soft = 3 + 2 * (side // 70)
    low = np.clip(corners.min(0) - soft, 0, side).astype(int)
    high = np.clip(corners.max(0) + soft, 0, side).astype(int)
    turn[:, 2] -= low
    size = (int(high[0] - low[0]), int(high[1] - low[1]))
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    top = cv2.warpAffine(leaf, turn, size)
    alpha = np.ascontiguousarray(top[..., 3])
    lit = (1 - shadow * cv2.blur(alpha, (soft, soft))) * (1 - alpha)
    shows = (alpha > 0.5) | ((alpha > 0) & (states[window] == 0))
    canvas[window] = canvas[window] * cv2.merge([lit, lit, lit, 1 - alpha]) + top
    turned = cv2.warpAffine(
        leaf_states, turn, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )
    np.copyto(states[window], turned, where=shows)
