"""The wood recipe's method."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from phenoscale.schema.recipe import Settings

PRESETS = {"paper": {"tile": 256, "overlap": 0.9, "flips": 8, "threshold": 0.2, "prune": 100}}


class WoodSettings(Settings):
    preset: Literal["paper"] | None = Field(
        None,
        exclude=True,
        description="`paper` sets the next five as García-Hidalgo et al. (2024) did.",
    )
    tile: int = Field(
        0,
        ge=0,
        le=2048,
        multiple_of=32,
        description="A side of the boundary network's tiles. With 0 there are no seams.",
    )
    overlap: float = Field(0.5, ge=0, le=0.95, description="The share by which such tiles overlap.")
    flips: Literal[1, 2, 4, 8] = Field(
        1, description="How many flips and turns to merge, by their maximum."
    )
    threshold: float = Field(0.2, gt=0, lt=1, description="The least probability of a boundary.")
    prune: int = Field(
        40, ge=0, le=400, description="A skeleton's end branch must add this many pixels."
    )
    least_confidence: float = Field(
        0.45, gt=0, le=1, description="A boundary's least mean probability across the section."
    )
    smallest_lumen_um2: float = Field(12, ge=0, description="Smaller lumens are left out.")
    smallest_vessel_um2: float = Field(
        100, ge=0, description="In hardwood, smaller lumens count as fibres, unless you mark them."
    )
    pith: Literal["auto", "top", "bottom", "left", "right"] = Field(
        "auto", description="The side of a strip that is nearest the pith."
    )
    anatomy: Literal["auto", "conifer", "hardwood"] = Field(
        "auto", description="Conifers get no grouping. `auto` goes by the walls' thickness."
    )
    group_wall_um: float = Field(
        6, gt=0, le=40, description="Vessels with no more than this between them are grouped."
    )
    chunk: int = Field(
        1536, ge=128, le=4096, multiple_of=32, description="A side of one task's pixels."
    )

    @classmethod
    def expanded(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return {**PRESETS.get(str(given.get("preset")), {}), **given}
