"""The shoot recipe's method."""

from typing import Literal

from pydantic import Field

from phenoscale.schema.recipe import Settings


class ShootSettings(Settings):
    segmenter: Literal["model", "hue"] = Field(
        "model", description="`hue` is the paper's threshold, for a blue ground."
    )
    hue_threshold: float | None = Field(
        None,
        gt=90,
        le=360,
        description="The plant's highest hue in degrees; else each image's own.",
    )
    lowest_hue: float = Field(36, ge=0, le=90, description="Its lowest, which leaves out soil.")
    least_saturation: float = Field(
        0.25, ge=0, le=1, description="Paler pixels have no hue to speak of."
    )
