"""A table of measurements made by hand, paired with the leaves that the model finds."""

import math
import posixpath
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from phenoscale.recipes.leaf.traits import LEAVES
from phenoscale.schema.errors import UsageError
from phenoscale.schema.recipe import Row
from phenoscale.schema.traits import PHYSICAL_UNITS, Trait
from phenoscale.sources.spreadsheet import read_sheet
from phenoscale.sources.values import MISSING, typed_rows
from phenoscale.workflows.labelled import Example

_PIXELS = [trait for trait in LEAVES if trait.physical]
COLUMNS: dict[str, tuple[Trait, float]] = {
    name: (trait, microns)
    for trait in _PIXELS
    if trait.physical
    for name, microns in (
        (trait.physical.name, 1e3),
        (trait.physical.name.replace("_mm", "_cm"), 1e4),
    )
}
"""The headings that are understood, each with its trait and the micrometres in its unit."""


class Calipers:
    """Rows name a `file`, and a `leaf` by its number if that image has several."""

    def __init__(self, address: str, images: Iterable[str]) -> None:
        sheet = read_sheet(address, ("file",))
        self.names = [name for name in sheet.columns if name in COLUMNS]
        if not self.names:
            raise UsageError(
                f"{address} has no column named like a trait with its unit, such as "
                "petiole_length_mm, petiole_width_mm or blade_area_cm2."
            )
        paths = defaultdict(set)
        for path in images:
            for spelling in (path, posixpath.basename(path)):
                paths[spelling].add(path)
                paths[posixpath.splitext(spelling)[0]].add(path)
        self.left_out: list[str] = []
        self.rows: dict[str, dict[int | None, dict[str, float]]] = defaultdict(dict)
        for index, fields in enumerate(typed_rows(sheet, None)):
            file = fields.get("file", "").replace("\\", "/").removeprefix("./")
            if not file:
                continue
            if len(paths[file]) > 1:
                raise sheet.error(index, f"{file} fits several images. Give its relative path.")
            if not paths[file]:
                self.left_out.append(f"{file}: it is in {address}, but not among the images.")
                continue
            try:
                leaf = int(fields["leaf"].removesuffix(".0")) if "leaf" in fields else None
                given = (n for n in self.names if n in fields and fields[n].lower() not in MISSING)
                values = {name: _positive(fields[name]) for name in given}
            except ValueError as error:
                raise sheet.error(index, f"expected a number ({error}).") from None
            if self.rows[min(paths[file])].setdefault(leaf, values) != values:
                raise sheet.error(index, f"{file} is listed twice. Add a `leaf` column.")
        if not self.rows:
            raise UsageError(f"No `file` in {address} is among the images.")
        self._pairs: dict[str, list[tuple[float, float]]] = {name: [] for name in self.names}

    def add(self, example: Example, leaves: list[Row]) -> None:
        for number, values in self.rows.get(example.name, {}).items():
            if not example.um_per_px:
                raise UsageError(f"{example.name} has no scale. Give --dpi or --um-per-px.")
            if not (0 < number <= len(leaves) if number is not None else len(leaves) == 1):
                self.left_out.append(f"{example.name}: {len(leaves)} leaves were found in it.")
                continue
            for name, value in values.items():
                trait, microns = COLUMNS[name]
                pixels = leaves[(number or 1) - 1].get(trait.name)
                if pixels is None:
                    self.left_out.append(f"{example.name}: it has no {name}.")
                else:
                    factor = (example.um_per_px / microns) ** PHYSICAL_UNITS[trait.unit][1]
                    self._pairs[name].append((value, pixels * factor))

    def pairs(self) -> dict[str, np.ndarray]:
        """For each column, the table's values and the images'."""
        return {name: np.array(pairs).reshape(-1, 2).T for name, pairs in self._pairs.items()}


def _positive(text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise ValueError(f"{text} is not a size")
    return value
