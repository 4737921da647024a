"""The rosette recipe's method."""

from typing import Annotated

from pydantic import Field

from phenoscale.schema.recipe import Settings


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
