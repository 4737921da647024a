"""Which way the years run."""

from typing import Any

import cv2
import numpy as np

from phenoscale.recipes.wood import section
from phenoscale.schema.scan import Scan
from phenoscale.segment.boundaries import OUTSIDE, SEEN, Boundaries
from phenoscale.segment.tissue import Tissue, runs
from phenoscale.segment.unrolling import SIDES

SURE, POROUS = 0.5, 0.08
"""The least mean vote of the network, and the least step in the lumens' share of the wood."""

REMEDY = "Give the side with --pith, or mark the pith in a correction."


def orient(
    scan: Scan, boundaries: Boundaries, later: np.ndarray, pith: np.ndarray | None
) -> tuple[Boundaries, dict[str, Any]]:
    """The boundaries from the pith outwards, with `pith`, how it is known, and any `doubt`.

    `later` is the network's vote at each boundary, and `pith` the point that the user marked.
    """
    frame, side = boundaries.frame, scan.sheet.settings.pith
    if frame.centre is not None:
        if _has_two_radii(boundaries):
            return boundaries, _doubt(
                "the section runs on through the pith. Crop it to one radius."
            )
        if len(later) and later.mean() < -SURE:
            return boundaries, _doubt("the cells put the pith outside the rings' curve.")
        return boundaries, {"pith": "centre", "pith_from": "curvature", "doubt": None}
    if pith is not None:
        way, origin = np.sign(frame.uv(frame.size / 2 - pith)[1].item()), "correction"
    elif side != "auto":
        along = (SIDES[side] / frame.axis).real
        if abs(along) < 0.4:
            return boundaries, _doubt(f"--pith is {side}, but the rings follow the other axis.")
        way, origin = np.sign(along), "setting"
    else:
        votes = {_verdict(later, SURE), _verdict(_porosity_steps(scan, boundaries), POROUS)} - {0}
        if len(votes) != 1 or None in votes:
            cause = (
                "has no boundary"
                if not len(boundaries)
                else "shows it both ways"
                if votes
                else "is unclear"
            )
            return boundaries, _doubt(f"the pith's side is unknown, as the wood {cause}. {REMEDY}")
        way, origin = votes.pop(), "anatomy"
    boundaries = boundaries.reversed() if way < 0 else boundaries
    side = max(SIDES, key=lambda name: (SIDES[name] / boundaries.frame.axis).real)
    return boundaries, {"pith": side, "pith_from": origin, "doubt": None}


def _doubt(why: str) -> dict[str, Any]:
    return {"pith": None, "pith_from": None, "doubt": why}


def _verdict(votes: np.ndarray, least: float) -> int | None:
    """1 or -1; 0 if the votes are weak, and None if some clearly differ from the rest."""
    if not len(votes):
        return 0
    way = 1 if votes.mean() > 0 else -1
    against = way * votes < -least
    if against.mean() > 0.2 or against[:2].all() or against[-2:].all():
        return None
    return way * int(abs(votes.mean()) > least)


def _porosity_steps(scan: Scan, boundaries: Boundaries) -> np.ndarray:
    """A year begins with wider lumens than the last one ended with."""
    lumens, pixel = section.coarse_layer(scan, "lumens")
    cover = Tissue(cv2.blur(lumens * np.uint8(255), (2, 2)), pixel)
    steps = []
    for number, depths in enumerate(boundaries.depths):
        room = np.abs(np.delete(boundaries.depths, number, 0) - depths).min(0, initial=1e9)
        seen = (boundaries.states[number] == SEEN) & (room > 0)
        points = boundaries.points(number)[seen]
        aside = np.linspace(0.1, 1, 8)[:, None] * np.minimum(room[seen] / 2, 70)
        aside = aside * boundaries.frame.across(points)
        if seen.any():
            steps.append((cover.at(points + aside).mean() - cover.at(points - aside).mean()) / 255)
    return np.array(steps)


def _has_two_radii(boundaries: Boundaries) -> bool:
    """Whether several boundaries cross the section on opposite sides of the centre."""
    count, angles = 0, boundaries.frame.columns
    for states in boundaries.states:
        gaps = [angles[run.stop - 1] - angles[run.start] for run in runs(states == OUTSIDE)]
        if len(gaps) > 1 and states[0] == OUTSIDE:
            gaps[0] += gaps.pop()
        count += sum(gap > np.pi / 2 for gap in gaps) > 1
    return count > 2
