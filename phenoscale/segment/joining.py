"""From fragments to whole boundaries.

The best supported fragment is followed both ways. At a gap it goes on in the direction of the
fragments about it, and takes up the one that best continues it. A later boundary must keep between
the earlier ones, so none crosses another.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from phenoscale.segment.boundaries import BRIDGED, OUTSIDE, SEEN, Boundaries
from phenoscale.segment.tissue import SOFT, WOOD, Tissue, runs
from phenoscale.segment.tracks import Flow, Fragment, Track, to_tracks
from phenoscale.segment.unrolling import Unrolled, unroll

SAME = 10
"""Lines within this many µm of each other are one boundary."""

JOG, DRIFT, FURTHEST = 22, 0.22, 350
"""A fragment may lie aside by so many µm, and this share of the gap more, up to a limit."""

OVERLAP = 8  # columns by which a fragment may begin before the last one ends
SHORTEST, WIDEST_TEAR, MARGIN = 60, 2000, 22


@dataclass
class Joined:
    boundaries: Boundaries
    later: np.ndarray  # for each, from -1 to 1: whether `v` grows towards the bark
    faint: list[complex]  # a point on each line that had some support, but too little
    support: float  # the boundaries' µm in the wood, discounted by doubt


@dataclass
class _Line:
    depths: np.ndarray
    chances: np.ndarray  # 0 where it is not seen
    later: np.ndarray
    members: list[int] = field(default_factory=list)
    states: np.ndarray = field(default_factory=lambda: np.zeros(0))
    confidence: float = 0


def join_best(fragments: Sequence[Fragment], tissue: Tissue, size: complex, least: float) -> Joined:
    """Stray fragments can suggest a centre, so it counts only if it gives clearly more boundary."""
    fragments = [part for own in fragments for part in _amid_wood(own, tissue)]
    sure = [own.points for own in fragments if own.chances @ np.abs(np.gradient(own.points)) > 80]
    frame = tissue.centred(unroll([*sure, *tissue.edges()], size))
    joined = join(frame, fragments, tissue, least)
    if frame.centre is None or tissue.surrounds(frame.centre):
        return joined
    straight = join(replace(frame, centre=None), fragments, tissue, least)
    return joined if joined.support > straight.support + 300 else straight


def _amid_wood(fragment: Fragment, tissue: Tissue) -> list[Fragment]:
    """The edge of the bark, the pith or the section is no boundary."""
    points = fragment.points
    aside = MARGIN * 1j * np.exp(1j * np.angle(np.gradient(points)))
    sides = np.stack([points - aside, points + aside])
    amid = ((tissue.envelope.at(sides) == WOOD) & (tissue.at(sides) != SOFT)).all(0)
    return [
        Fragment(points[run], fragment.chances[run], fragment.later[run])
        for run in runs(amid)
        if run.stop - run.start > 2
    ]


def join(
    frame: Unrolled, fragments: Sequence[Fragment], tissue: Tissue | None, least: float
) -> Joined:
    """Keep the lines whose confidence, their mean probability in the wood, reaches `least`."""
    joiner = _Joiner(frame, [track for own in fragments for track in to_tracks(frame, own)])
    tried, faint, support = np.zeros(len(joiner.tracks), bool), [], 0.0
    for seed in np.argsort(-joiner.supports, kind="stable"):
        if tried[seed] or joiner.used[seed] or not (line := joiner.follow(seed)):
            continue
        tried[line.members] = True
        points = frame.xy(frame.columns, line.depths)
        length = _assess(frame, line, points, tissue)
        if line.confidence >= least and (length >= SHORTEST or not least):
            joiner.accept(seed, line)
            support += length * line.confidence
        elif line.confidence >= least / 2 and length >= SHORTEST:
            faint.append(complex(points[line.chances.argmax()]))
    lines, shape = joiner.lines, (-1, len(frame.columns))
    boundaries = Boundaries(
        frame,
        np.reshape([line.depths for line in lines], shape),
        np.reshape([line.states for line in lines], shape).astype(np.uint8),
        [round(line.confidence, 3) for line in lines],
    )
    later = [line.later @ line.chances / line.chances.sum() for line in lines]
    return Joined(boundaries, np.array(later), faint, support)


def _assess(frame: Unrolled, line: _Line, points: np.ndarray, tissue: Tissue | None) -> float:
    """Give a line its states and confidence, and return its µm in the wood."""
    spacing, held = frame.spacing(line.depths), frame.holds(points)
    seen = line.chances > 0
    wood = held & (seen | (tissue.at(points) == WOOD)) if tissue else held
    line.states = np.where(seen, SEEN, BRIDGED)
    for run in runs(~wood):
        at_end = frame.centre is None and (run.start == 0 or run.stop == len(points))
        if at_end or not held[run].all() or spacing[run].sum() > WIDEST_TEAR:
            line.states[run] = OUTSIDE
    length = float(spacing @ wood)
    line.confidence = float(spacing @ (line.chances * wood)) / max(length, 1e-9)
    return length


class _Joiner:
    def __init__(self, frame: Unrolled, tracks: list[Track]) -> None:
        self.tracks, self.flow, self.last = tracks, Flow(frame, tracks), len(frame.columns) - 1
        self.round = frame.centre is not None
        self.lines: list[_Line] = []
        self.supports = np.array([track.support for track in tracks])
        self.used = np.zeros(len(tracks), bool)
        self.bands = np.zeros(len(tracks), int)  # how many lines lie before each track
        self.starts = np.array([track.start for track in tracks], int)
        self.sizes = np.array([len(track.depths) for track in tracks], int)
        self.offsets = np.cumsum(self.sizes) - self.sizes
        self.depths = np.concatenate([track.depths for track in tracks] or [np.zeros(0)])
        self.columns = np.arange(len(self.depths)) + np.repeat(
            self.starts - self.offsets, self.sizes
        )

    def accept(self, seed: int, line: _Line) -> None:
        apart = self.depths - line.depths[self.columns]
        self.lines.insert(self.bands[seed], line)
        self.used[line.members] = True
        self.used |= np.add.reduceat(np.abs(apart), self.offsets) < SAME * self.sizes
        self.bands += np.add.reduceat(apart, self.offsets) > 0

    def follow(self, seed: int) -> _Line | None:
        """The line through a track. About a centre there is none if it does not close."""
        track = self.tracks[seed]
        low = track.start + (len(track.depths) - 1 - self.last) // 2 if self.round else 0
        depths, chances, later = np.zeros((3, self.last + 1))
        line = _Line(depths, chances, later, [seed])
        self._lay(line, track, track.start - low, 0, self.last)
        ends = track.start - low, track.start - low + len(track.depths) - 1
        tails = [self._extend(line, low, end, way) for end, way in zip(ends, (-1, 1), strict=True)]
        if self.round:
            apart, gap = line.depths[-1] - line.depths[0], tails[0][-1] + tails[1][-1]
            if abs(apart) > JOG + DRIFT * gap:
                return None
            line.depths[: len(tails[0])] += apart * tails[0][::-1] / max(gap, 1e-9)
            line.depths[-len(tails[1]) :] -= apart * tails[1] / max(gap, 1e-9)
            order = (np.arange(self.last + 1) - low) % self.last
            line = _Line(line.depths[order], line.chances[order], line.later[order], line.members)
        band = self.bands[seed]
        for neighbour in self.lines[max(0, band - 1) : band]:
            np.maximum(line.depths, neighbour.depths, out=line.depths)
        for neighbour in self.lines[band : band + 1]:
            np.minimum(line.depths, neighbour.depths, out=line.depths)
        return line

    @staticmethod
    def _lay(line: _Line, track: Track, start: int, first: int, last: int) -> None:
        """Copy in what a track that starts at `start` has from `first` to `last`."""
        first, end = max(first, start), min(last + 1, start + len(track.depths))
        for whole, own in zip(
            (line.depths, line.chances, line.later),
            (track.depths, track.chances, track.later),
            strict=True,
        ):
            whole[first:end] = own[first - start : end - start]

    def _extend(self, line: _Line, low: int, end: int, way: int) -> np.ndarray:
        """Go on from the line's `end` to its limit; its columns count from `low`. Returns the µm
        travelled after the last track."""
        limit, band = self.last * (way > 0), self.bands[line.members[0]]
        while True:
            path, travelled = self.flow.follow(low + end, line.depths[end], low + limit)
            found = self._ahead(low + end, path, travelled, way, band)
            best = next((own for own in found[:6] if not self._claimed(line, low, own, way)), None)
            if best is None:
                line.depths[end + way * np.arange(len(path))] = path
                return travelled
            index, start, steps, aside = best
            bridge = path[:steps] + aside * np.arange(steps) / steps
            line.depths[end + way * np.arange(steps)] = bridge
            self._lay(line, self.tracks[index], start - low, *sorted((end + way * steps, limit)))
            line.members.append(index)
            end = int(np.clip(start - low + (self.sizes[index] - 1) * (way > 0), 0, self.last))

    def _ahead(
        self, column: int, path: np.ndarray, travelled: np.ndarray, way: int, band: int
    ) -> list[tuple[int, int, int, float]]:
        """The tracks that could continue a path, best first: each one's index, its first column,
        how many columns ahead it is met, and how far aside."""
        index = np.flatnonzero(~self.used & (self.bands == band))
        starts, sizes = self.starts[index], self.sizes[index]
        ahead = way * (starts + (sizes - 1) * (way < 0) - column)
        if self.round:
            turns = (ahead + OVERLAP) // self.last * self.last
            ahead, starts = ahead - turns, starts - way * turns
        steps = np.maximum(ahead, 1)
        usable = (ahead >= -OVERLAP) & (ahead + sizes > 1) & (steps < len(path))
        index, starts, steps = index[usable], starts[usable], steps[usable]
        aside = self.depths[self.offsets[index] + column + way * steps - starts] - path[steps]
        supports, gaps = self.supports[index], travelled[steps]
        allowed = np.minimum(JOG + DRIFT * gaps, FURTHEST) * np.minimum(1, 0.4 + supports / 200)
        costs = np.abs(aside) + 0.1 * gaps - 0.05 * np.minimum(supports, 400)
        order = sorted(np.flatnonzero(np.abs(aside) < allowed), key=costs.__getitem__)
        return [(int(index[i]), int(starts[i]), int(steps[i]), float(aside[i])) for i in order]

    def _claimed(self, line: _Line, low: int, found: tuple[int, int, int, float], way: int) -> bool:
        """Whether a track continues another line better, as where narrow rings cross one ray."""
        index, start, steps, aside = found
        if abs(aside) < SAME:
            return False
        near = (self.sizes[index] - 1) * (way < 0)
        to = int(np.clip(start + near - way * (2 * steps + 30), low, low + self.last))
        path, travelled = self.flow.follow(start + near, self.tracks[index].depths[near], to)
        rivals = self._ahead(start + near, path, travelled, -way, self.bands[index])
        return any(
            rival not in line.members and abs(own) < abs(aside) / 2 and self.supports[rival] > 100
            for rival, _, _, own in rivals[:1]
        )
