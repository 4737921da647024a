"""The rosette recipe's method."""

import re
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from phenoscale.schema.recipe import Settings
from phenoscale.segment.grid import MOST_POTS


class RosetteSettings(Settings):
    classes: int = Field(
        3,
        ge=1,
        le=3,
        description="3: green, senescent and anthocyanin. 2: anthocyanin counts as green. "
        "1: senescent tissue is also background.",
    )
    include_senescent: bool = Field(False, description="Count senescent tissue in `plant_region`.")
    scales: tuple[Annotated[float, Field(ge=0.1, le=4)], ...] = Field(
        (1.0,),
        min_length=1,
        description="Run the network at each of these sizes and average, as in [0.75, 1, 1.25].",
    )
    tile: int = Field(
        2048, ge=64, le=4096, description="A side of the tiles that larger images are cut into."
    )
    grid: str | None = Field(
        None, description="Images are trays of ROWSxCOLS pots, as in `4x5`; `auto` counts them."
    )
    tray_box: tuple[float, float, float, float] | None = Field(
        None, description="Fixes the tray at [left, top, right, bottom] in pixels, with no search."
    )
    card_pitch_mm: PositiveFloat | None = Field(
        None,
        description="Take the scale from a colour card whose patch centres are this far apart.",
    )
    colour_correction: bool = Field(False, description="Correct colours by the colour card.")

    @field_validator("grid")
    @classmethod
    def _spell_grid(cls, grid: str | None) -> str | None:
        if grid is None or grid.strip().lower() == "auto":
            return grid and "auto"
        match = re.fullmatch(r"(\d+) *[xX*\N{MULTIPLICATION SIGN}] *(\d+)", grid.strip())
        if not match or not all(1 <= int(n) <= MOST_POTS for n in match.groups()):
            raise ValueError(
                f"expected auto, or ROWSxCOLS as in 4x5, with at most {MOST_POTS} a side"
            )
        return f"{int(match[1])}x{int(match[2])}"

    @model_validator(mode="after")
    def _check_box(self) -> Self:
        if box := self.tray_box:
            if not self.grid_shape:
                raise ValueError("tray_box needs --grid ROWSxCOLS")
            if box[0] >= box[2] or box[1] >= box[3]:
                raise ValueError(
                    "tray_box is [left, top, right, bottom], counted from the top left"
                )
        return self

    @property
    def trays(self) -> bool:
        return self.grid is not None

    @property
    def grid_shape(self) -> tuple[int, int] | None:
        """Rows and columns, if they are given."""
        rows, by, cols = (self.grid or "").partition("x")
        return (int(rows), int(cols)) if by else None

    @property
    def uses_card(self) -> bool:
        return self.colour_correction or self.card_pitch_mm is not None
