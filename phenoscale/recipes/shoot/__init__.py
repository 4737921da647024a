"""Cereal shoots from the side and from above, after Golzarian et al. (2011)."""

from phenoscale.recipes.shoot.naming import NAMING
from phenoscale.recipes.shoot.settings import ShootSettings
from phenoscale.recipes.shoot.traits import VIEWS
from phenoscale.recipes.shoot.views import measure, segment
from phenoscale.recipes.shoot.visits import SERIES
from phenoscale.schema.recipe import ImageStage, MergeStage, Recipe

RECIPE = Recipe(
    name="shoot",
    settings=ShootSettings,
    model="shoot",
    classes=("background", "plant"),
    stages=(
        ImageStage(
            "segment",
            version=1,
            settings=("segmenter", "hue_threshold", "lowest_hue", "least_saturation", "precision"),
            layers=lambda settings: ("plant",),
            run=segment,
            infers=lambda settings: settings.segmenter == "model",
        ),
    ),
    merge=MergeStage("measure", version=1, settings=(), run=measure),
    tables={"views": VIEWS},
    series=SERIES,
    naming=NAMING,
    cameras=("view", "zoom"),
)
