"""Runs a scan recipe's programs on frames that fit in memory, within one task."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from phenoscale.schema.errors import ImageError
from phenoscale.schema.recipe import Frame, Measured, Networks
from phenoscale.schema.scan import Box, Fetch, Paint, Program, Scan, Sheet, Step, Steps
from phenoscale.segment.pyramid import halve


class MemoryScan(Scan):
    def __init__(self, frame: Frame, settings: Any, networks: Networks) -> None:
        height, width = frame.pixels.shape[:2]
        masked = frame.given is not None
        self.sheet = Sheet(
            (height, width), settings, frame.um_per_px, frame.notes, masked, frame.correction
        )
        self.frame, self.given, self._networks = frame, frame.given, networks
        self._levels, self._pieces = [frame.pixels], list[np.ndarray]()

    def network(self, name: str) -> Any:
        return self._networks[name]

    def pixels(self, box: Box, level: int = 0) -> np.ndarray:
        while len(self._levels) <= level:
            self._levels.append(halve(self._levels[-1]))
        return self._levels[level][box.within()]

    def layer(self, name: str, box: Box, level: int = 0) -> np.ndarray:
        return self.frame.layers[name][:: 2**level, :: 2**level][box.within()]

    def keep(self, array: np.ndarray) -> str:
        self._pieces.append(array)
        return str(len(self._pieces) - 1)

    def piece(self, name: str) -> np.ndarray:
        return self._pieces[int(name)]


def segment(
    program: Program[None], frames: Sequence[Frame], settings: Any, networks: Networks
) -> None:
    run(program, [MemoryScan(frame, settings, networks) for frame in frames])


def measure(program: Program[Measured], frame: Frame, settings: Any) -> Measured:
    (measured,) = run(program, [MemoryScan(frame, settings, {})])
    if frame.error:
        raise frame.error
    return measured


def run(program: Program[Any], scans: Sequence[MemoryScan]) -> list[Any]:
    """The program's result for each scan. One that raises an ImageError leaves it on its frame.

    The scans go in step, so that a function which takes units together gets those of all.
    """
    running: dict[MemoryScan, Steps[Any]] = {scan: program(scan.sheet) for scan in scans}
    replies, results = dict[MemoryScan, Any](), dict[MemoryScan, Any]()
    while running:
        waiting = defaultdict[Any, list[tuple[MemoryScan, Step]]](list)
        for scan, steps in list(running.items()):
            try:
                step = steps.send(replies.pop(scan, None))
                if isinstance(step, Paint):
                    for name, patches in step.layers.items():
                        scan.frame.layers[name] = scan.mosaic(patches, scan.bounds(), step.dtype)
                elif isinstance(step, Fetch):
                    replies[scan] = [scan.piece(name) for name in step.names]
                elif step.together:
                    waiting[step.function].append((scan, step))
                else:
                    replies[scan] = step.call([(scan, unit) for unit in step.units])
            except StopIteration as stop:
                results[scan] = stop.value
                del running[scan]
            except ImageError as error:
                scan.frame.error = error
                del running[scan]
        for group in waiting.values():
            own = iter(group[0][1].call([(scan, u) for scan, step in group for u in step.units]))
            replies |= {scan: [next(own) for _ in step.units] for scan, step in group}
    return [results.get(scan) for scan in scans]
