"""How one run is carried out. None of this is part of the method, and none of it is inherited."""

import zoneinfo
from typing import Literal, Self

import pydantic
from pydantic import Field, PositiveFloat, PositiveInt

from phenoscale.schema.fields import YEARS

MICRONS_PER_INCH = 25_400
RIVALS: tuple[tuple[str, str], ...] = (
    ("model", "masks"),
    ("dpi", "um_per_px"),
    ("scheduler", "gateway"),
)
RIVALS += (("calibration", "um_per_px"), ("calibration", "dpi"))


class Options(pydantic.BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    model: str | None = Field(None, description="A shipped model's name, or a model file.")
    masks: str | None = Field(None, description="A folder of masks to measure, instead of a model.")
    update: bool = Field(False, description="Bring the whole store to changed settings or model.")
    drop_missing: bool = Field(
        False, description="With `update`: mark as failed the images that can no longer be read."
    )
    retry_failed: bool = Field(False, description="Try failed images again.")
    dry_run: bool = Field(False, description="Say what would be done, and write nothing.")
    pixels: bool = Field(True, description="Keep a Zarr copy of the images.")
    pattern: str | None = Field(None, description="Reads fields from each image's relative path.")
    manifest: str | None = Field(None, description="A table that lists images with their fields.")
    metadata: str | None = Field(
        None, description="A table to join by plant, or tray and position."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, description="How to read a date such as 03/04/2026 in those tables."
    )
    timezone: str | None = Field(None, description="The cameras' time zone, as in Europe/Berlin.")
    dpi: PositiveFloat | None = Field(None, description="The scale of this run's images.")
    um_per_px: PositiveFloat | None = Field(None, description="The same, in micrometres a pixel.")
    calibration: str | None = Field(
        None, description="Shoots: a table with the scale of each view and zoom."
    )
    outer_year: int | None = Field(
        None, ge=YEARS.start, lt=YEARS.stop, description="Wood: the year of the outermost ring."
    )
    workers: PositiveInt | None = Field(
        None, description="Worker processes to start. By default, one for each core."
    )
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="Where the network runs.")
    scheduler: str | None = Field(None, description="The address of a running Dask scheduler.")
    gateway: str | None = Field(None, description="The URL of a Dask Gateway.")
    gateway_options: dict[str, str | int | float | bool] = Field(
        {}, description="Cluster options that the Gateway offers, such as an image or a profile."
    )
    batch_size: int = Field(64, ge=1, le=1024, description="The most images in one task.")
    whole_megapixels: float = Field(
        40, ge=0, le=250, description="A larger scan is streamed, and spread over many tasks."
    )
    image_timeout: PositiveFloat = Field(
        60, description="Seconds for one step, and as many again for each 4 megapixels."
    )
    worker_timeout: PositiveFloat = Field(
        900, description="Seconds to wait while there is no worker."
    )

    @pydantic.field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is not None and name not in zoneinfo.available_timezones():
            raise ValueError("expected a name from the tz database, such as Europe/Berlin or UTC")
        return name

    @pydantic.model_validator(mode="after")
    def _one_of_each(self) -> Self:
        for pair in RIVALS:
            if all(getattr(self, name) is not None for name in pair):
                first, second = (f"--{name.replace('_', '-')}" for name in pair)
                raise ValueError(f"give {first} or {second}, not both")
        return self

    @property
    def scale(self) -> float | None:
        return MICRONS_PER_INCH / self.dpi if self.dpi else self.um_per_px
