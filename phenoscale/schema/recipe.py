"""The protocol between the engine and a recipe. docs/architecture.md describes the stages."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pydantic

from phenoscale.schema.errors import ImageError
from phenoscale.schema.scan import Program
from phenoscale.schema.traits import Trait

Status = Literal["ok", "empty", "failed", "skipped"]
Row = dict[str, Any]
Rows: TypeAlias = list[Row] | pa.Table
"""A table has the declared columns, in their order."""


class Settings(pydantic.BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """The method that a store pins. A recipe adds its own fields."""

    bits: int | None = pydantic.Field(
        None, ge=9, le=16, description="How many bits of a 16-bit file the camera fills."
    )
    precision: Literal["auto", "fp32"] = pydantic.Field(
        "auto", description="`auto` runs the network in 16 bits where the hardware has them."
    )

    @classmethod
    def expanded(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """What the user gave, with whatever that implies."""
        return dict(given)

    @property
    def trays(self) -> bool:
        """Whether an image holds many pots, each with a `row`, a `col` and a `position`."""
        return False


class Predictor(Protocol):
    """A loaded network."""

    stride: int  # input sides must be multiples of this
    halo: int  # no output depends on a pixel further away; a multiple of `stride`

    def __call__(self, images: np.ndarray) -> Sequence[np.ndarray]:
        """Map uint8 (n, y, x, 3) images to float32 (n, channel, y / k, x / k) outputs."""
        ...

    def chances(self, image: np.ndarray) -> np.ndarray:
        """One image's first output as uint8 (channel, y, x) probabilities, from 0 to 255."""
        ...

    def all_chances(self, images: np.ndarray) -> Sequence[np.ndarray]:
        """The same for each output of several images."""
        ...


Networks = Mapping[str, Predictor]
"""A model's networks, by name. There are none where the user gives the masks."""


@dataclass
class Frame:
    """One image on its way through the stages."""

    pixels: np.ndarray  # upright uint8 (y, x, 3) RGB
    given: np.ndarray | None = None  # the user's own mask, as class numbers
    layers: dict[str, np.ndarray] = field(default_factory=dict)  # (y, x), kept in the store
    notes: dict[str, Any] = field(default_factory=dict)  # small JSON values, kept likewise
    um_per_px: float | None = None  # given to recipes for scans
    correction: Any = None  # the user's, as JSON
    error: ImageError | None = None  # set by a stage that gives up on this frame alone


@dataclass(frozen=True)
class Measured:
    """What one image adds to the tables."""

    rows: Mapping[str, Rows]
    status: Status = "ok"
    reason: str | None = None


@dataclass(frozen=True)
class Stage:
    """A step whose results are kept until the image, `version` or one of `settings` changes."""

    name: str
    version: int
    settings: tuple[str, ...]


@dataclass(frozen=True)
class ImageStage(Stage):
    """Adds `layers`, and any notes, to whole frames."""

    layers: Callable[[Any], tuple[str, ...]]  # their names, under given settings
    run: Callable[[Sequence[Frame], Any, Networks], None]
    facts: tuple[
        str, ...
    ] = ()  # `um_per_px` or `correction`: it is redone when the image's changes
    infers: Callable[[Any], bool] = lambda settings: True  # whether it needs the networks


@dataclass(frozen=True)
class MergeStage(Stage):
    """Turns one image's layers and notes into rows, in pixel units."""

    run: Callable[[Frame, Any], Measured]


@dataclass(frozen=True)
class SeriesStage:
    """Derives tables from each group of rows in the table `source`, as part of the reduce.

    `run` gets those `columns` and the metadata, in order of time. Each row that it returns names
    in `frame` the input row whose date and metadata it takes, and may overrule some in `facts`.
    """

    version: int
    source: str
    columns: tuple[str, ...]
    tables: Mapping[str, tuple[Trait, ...]]
    summaries: tuple[str, ...]  # the tables whose rows come from several images
    run: Callable[[Mapping[str, np.ndarray]], Mapping[str, list[Row]]]
    by: str = "plant"  # the field that the rows of a group share
    dated: bool = True  # whether rows without a time are left out
    failures: bool = False  # whether a failed image counts, as a row with only its metadata


@dataclass(frozen=True)
class ScanPrograms:
    """The work of a recipe's stages and of its merge, in a form that can be spread over tasks.

    Its images are stored as OME-Zarr, and are measured again when their scale changes.
    """

    stages: tuple[Program[None], ...]
    measure: Program[Measured]
    flatbed: bool  # whether a scanner's resolution tag gives the scale
    coarsest: float = math.inf  # µm a pixel, beyond which an image is enlarged, and so counts more


@dataclass(frozen=True)
class Naming:
    """Fields that all of a recipe's rows have. `fill` gets an image's relative path and its known
    fields, and returns them. `derive` gets a table's columns, and returns any that follow."""

    fields: tuple[Trait, ...]
    fill: Callable[[str, Mapping[str, Any]], Mapping[str, Any]]
    derive: Callable[[Mapping[str, pa.Array]], Mapping[str, pa.Array]] = lambda columns: {}


@dataclass(frozen=True)
class Recipe:
    """Everything the engine knows about one type of image."""

    name: str
    settings: type[Settings]
    model: str  # the shipped model, and the task that its model files name
    classes: tuple[str, ...]  # what the numbers in a user's mask mean
    stages: tuple[ImageStage, ...]
    merge: MergeStage
    tables: Mapping[str, tuple[Trait, ...]]
    series: SeriesStage | None = None
    scan: ScanPrograms | None = None
    naming: Naming | None = None
    framed: bool = True  # whether background surrounds what a mask marks
    cameras: tuple[str, str] | None = None  # the named fields, view and zoom, that a scale is for
    part_images: int = 2**12  # the most whose rows share a file

    def depends_on(self, fact: str) -> bool:
        return any(fact in stage.facts for stage in self.stages)

    @property
    def flatbed(self) -> bool:
        return self.scan is not None and self.scan.flatbed
