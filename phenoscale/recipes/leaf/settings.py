"""The leaf recipe's method."""

from typing import Literal

from pydantic import Field, PositiveFloat, field_validator

from phenoscale.schema.recipe import Settings


class LeafSettings(Settings):
    blade: Literal["tracer", "unet"] = Field(
        "tracer", description="`tracer` follows the outline; `unet` classifies overlapping tiles."
    )
    veins: Literal["grower", "unet", "none"] = Field(
        "grower", description="`grower` spreads from seeds; `unet` thresholds every pixel."
    )
    seed_spacing: int = Field(
        4, ge=1, le=256, description="The grower has a seed in each square of this many pixels."
    )
    smallest_leaf: float = Field(
        0.0002, gt=0, lt=1, description="The least share of the image that a blade covers."
    )
    vein_classes_mm: tuple[PositiveFloat, PositiveFloat] = Field(
        (0.25, 0.8), description="The diameters between thin, medium and thick veins."
    )
    chunk: int = Field(
        1024, ge=64, le=2048, multiple_of=32, description="A side of the grower's chunks."
    )

    @field_validator("vein_classes_mm")
    @classmethod
    def _rising(cls, limits: tuple[float, float]) -> tuple[float, float]:
        if limits[0] >= limits[1]:
            raise ValueError("expected the smaller diameter first, as in [0.25, 0.8]")
        return limits
