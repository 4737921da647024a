"""Trait declarations, and what follows from them: Arrow schemas, units and the dictionary."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import pyarrow as pa
import pyarrow.compute as pc

Kind = Literal["float", "int", "bool", "text", "time"]
ARROW_TYPES = {
    "float": pa.float64(),
    "int": pa.int64(),
    "bool": pa.bool_(),
    "text": pa.string(),
    "time": pa.timestamp("us"),
}
PHYSICAL_UNITS = {
    "px": ("mm", 1, "mm"),
    "px2": ("mm2", 2, "mm2"),
    "px3": ("mm3", 3, "mm3"),
    "1/px": ("1/mm", -1, "mm"),
    "px2/day": ("mm2/day", 2, "mm2"),
}
"""For each pixel unit: the physical one, the power of the scale that gives it, and its suffix."""


@dataclass(frozen=True)
class Trait:
    """One column. A trait in pixel units gets a twin in millimetres."""

    name: str
    kind: Kind
    unit: str
    definition: str

    twin_unit: ClassVar[tuple[str, float]] = ("mm", 1000.0)  # its name, and its µm

    @property
    def physical(self) -> "Trait | None":
        if self.unit not in PHYSICAL_UNITS:
            return None
        unit, suffix = (
            text.replace("mm", self.twin_unit[0]) for text in PHYSICAL_UNITS[self.unit][::2]
        )
        name = f"{self.name.removesuffix('_px')}_{suffix}"
        definition = f"`{self.name}` in physical units; null where no scale is known."
        return replace(self, name=name, kind="float", unit=unit, definition=definition)


class MicroTrait(Trait):
    """Its twin is in micrometres."""

    twin_unit = ("um", 1.0)


def with_twins(traits: Iterable[Trait]) -> list[Trait]:
    """The traits, each followed by its physical twin if it has one."""
    return [
        Trait(**vars(column)) for trait in traits for column in (trait, trait.physical) if column
    ]


def arrow_schema(traits: Iterable[Trait]) -> pa.Schema:
    return pa.schema([(trait.name, ARROW_TYPES[trait.kind]) for trait in traits])


def physical_columns(
    traits: Iterable[Trait], measured: pa.Table, um_per_px: pa.Array
) -> dict[str, pa.ChunkedArray]:
    """The physical twins of the measured columns, given each row's scale."""
    return {
        twin.name: pc.multiply(
            measured[trait.name],
            pc.power(pc.divide(um_per_px, trait.twin_unit[1]), PHYSICAL_UNITS[trait.unit][1]),
        )
        for trait in traits
        if (twin := trait.physical)
    }
