"""Rosettes from above, after ARADEEPOPSIS (Hüther et al. 2020)."""

from phenoscale.recipes.rosette.measuring import measure
from phenoscale.recipes.rosette.segmenting import layers, segment
from phenoscale.recipes.rosette.series import SERIES
from phenoscale.recipes.rosette.settings import RosetteSettings
from phenoscale.recipes.rosette.traits import ROSETTES
from phenoscale.schema.recipe import ImageStage, MergeStage, Recipe
from phenoscale.schema.states import STATE_NAMES

RECIPE = Recipe(
    name="rosette",
    settings=RosetteSettings,
    model="rosette",
    classes=STATE_NAMES,
    stages=(
        ImageStage(
            "segment",
            version=1,
            settings=(
                *("classes", "scales", "tile", "precision"),
                *("grid", "tray_box", "card_pitch_mm", "colour_correction"),
            ),
            layers=layers,
            run=segment,
        ),
    ),
    merge=MergeStage("measure", version=1, settings=("include_senescent",), run=measure),
    tables={"rosettes": ROSETTES},
    series=SERIES,
)
