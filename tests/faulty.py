"""The rosette recipe, made to crash or hang on images that carry a mark in their first pixel."""

import ctypes
import os
import re
from dataclasses import replace

from phenoscale.recipes.rosette import RECIPE

CRASH, HANG, BUG = (255, 0, 1), (255, 0, 2), (255, 0, 3)


def with_faults(switch):
    """The faults strike for as long as the file `switch` exists."""

    def segment(frames, settings, predictor):
        for mark in (tuple(frame.pixels[0, 0]) for frame in frames if os.path.exists(switch)):
            if mark == CRASH:
                ctypes.string_at(0)
            elif mark == HANG:
                re.match("(a+)+b", "a" * 80)  # holds the interpreter's lock
            elif mark == BUG:
                raise KeyError("oops")
        RECIPE.stages[0].run(frames, settings, predictor)

    return replace(RECIPE, stages=(replace(RECIPE.stages[0], run=segment),))
