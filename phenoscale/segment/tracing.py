"""Following outlines with a network, a stretch at a time (Lagergren et al. 2023, section 2.2)."""

from collections.abc import Sequence

import numpy as np

from phenoscale.schema.recipe import Predictor
from phenoscale.schema.scan import Box
from phenoscale.segment.parts import away_from
from phenoscale.segment.trace_tiles import BEHIND, Hint, Window, make_tile, outlines

ADVANCE = 24
"""Predicted points that are kept at each step."""

BURN_IN = 10
CLOSING = 3.0
"""A trace closes when it comes this near to its first points, and heads their way."""

LONGEST = 2.5
"""A trace is given up at this many times the length of the rough outline."""

NOT_CLOSED, STRAYED = "the trace did not close", "the trace strayed from the rough mask"


class Trace:
    """One leaf's trace. It ends with an `outline` or with a `fault`."""

    def __init__(self, read: Window, hint: Hint) -> None:
        self.read, self.hint = read, hint
        self.outline: np.ndarray | None = None
        self.fault: str | None = None
        rough = max(outlines(hint.mask), key=len) * hint.step + hint.corner
        self._off_edge = (away_from(hint.mask > 127) + away_from(hint.mask <= 127)) * hint.step
        self._steps_left = BURN_IN + int(LONGEST * len(rough) * hint.step / ADVANCE) + 4
        self._burning = min(BURN_IN, int(len(rough) * hint.step / ADVANCE / 2))
        start = _plainest(rough, int(self._burning * ADVANCE / hint.step))
        along = start + np.arange(-BEHIND, 1) / hint.step
        self.recent = np.interp(along, np.arange(len(rough)), rough, period=len(rough))
        self._stretches: list[np.ndarray] = []

    def extend(self, ahead: np.ndarray) -> None:
        self._steps_left -= 1
        stretch = ahead[:ADVANCE]
        self.recent = np.concatenate([self.recent[-BEHIND:], stretch])
        if self._has_strayed(stretch):
            self.fault = STRAYED
        elif self._burning:
            self._burning -= 1
        elif len(self._stretches) > 2 and (meeting := self._meeting(stretch)):
            path = np.concatenate([*self._stretches, stretch[: meeting[0]]])
            self.outline = path[meeting[1] :]
        elif self._steps_left <= 0:
            self.fault = NOT_CLOSED
        else:
            self._stretches.append(stretch)

    def _has_strayed(self, stretch: np.ndarray) -> bool:
        """Slits and teeth that the rough mask lacks are allowed for, but the wrong edge is not."""
        at = np.rint((stretch[-1] - self.hint.corner) / self.hint.step)
        height, width = self._off_edge.shape
        if not (0 <= at.real < width and 0 <= at.imag < height):
            return True
        return bool(self._off_edge[int(at.imag), int(at.real)] > 16 + 6 * self.hint.step)

    def _meeting(self, stretch: np.ndarray) -> tuple[int, int] | None:
        first = self._stretches[0]
        if abs(stretch[0] - first[0]) > 3 * ADVANCE:
            return None
        first = np.concatenate(self._stretches[:2])
        apart = np.abs(stretch[:, None] - first)
        apart[(np.gradient(stretch)[:, None] * np.gradient(first).conj()).real <= 0] = np.inf
        own, other = np.unravel_index(apart.argmin(), apart.shape)
        return (int(own), int(other)) if apart[own, other] < CLOSING else None


def _plainest(rough: np.ndarray, span: int) -> int:
    """Where the outline runs straightest for `span` points: a sure place to burn in and close."""
    ahead = np.roll(rough, -max(span, 4))
    return int(np.abs(ahead - rough).argmax())


def follow(tracer: Predictor, traces: Sequence[Trace]) -> None:
    """Step all traces together until each has ended."""
    while traces := [trace for trace in traces if trace.outline is None and not trace.fault]:
        tiles, headings = zip(*(make_tile(t.read, t.hint, t.recent) for t in traces), strict=True)
        steps = np.ascontiguousarray(tracer(np.stack(tiles))[-1], np.float64).view(complex)[..., 0]
        for trace, heading, own in zip(traces, headings, steps, strict=True):
            trace.extend(trace.recent[-1] + heading * own)


def fill(outline: np.ndarray, box: Box) -> np.ndarray:
    """The pixels of a box whose centres lie inside a closed path."""
    start = outline - complex(box.left, box.top)
    end = np.roll(start, -1)
    first, last = (np.ceil(ends.imag).astype(int) for ends in (start, end))
    edges = np.repeat(np.arange(len(start)), count := np.abs(last - first))
    rows = np.minimum(first, last)[edges] + np.arange(len(edges)) - (count.cumsum() - count)[edges]
    step = (end - start)[edges]
    crossings = start[edges].real + (rows - start[edges].imag) * step.real / step.imag
    height, width = box.shape
    turns, seen = np.zeros((height, width + 1), np.int8), (rows >= 0) & (rows < height)
    columns = np.ceil(crossings).clip(0, width).astype(int)
    np.add.at(turns, (rows[seen], columns[seen]), np.sign(step.imag[seen]).astype(np.int8))
    return turns.cumsum(1, np.int8)[:, :width] > 0
