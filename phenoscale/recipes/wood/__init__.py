"""Stained microsections of wood, after García-Hidalgo et al. (2024)."""

from functools import partial

from phenoscale.recipes import in_memory
from phenoscale.recipes.wood import finding, ordering
from phenoscale.recipes.wood.dating import NAMING
from phenoscale.recipes.wood.measuring import measure
from phenoscale.recipes.wood.settings import WoodSettings
from phenoscale.recipes.wood.traits import RINGS, VESSELS
from phenoscale.schema.recipe import ImageStage, MergeStage, Recipe, ScanPrograms
from phenoscale.schema.wood import RING_SCALE

RECIPE = Recipe(
    name="wood",
    settings=WoodSettings,
    model="wood",
    classes=("background", "lumen", "boundary"),
    stages=(
        ImageStage(
            "segment",
            version=1,
            settings=(
                *("tile", "overlap", "flips", "threshold", "prune", "least_confidence"),
                *("smallest_lumen_um2", "chunk", "precision"),
            ),
            layers=lambda settings: finding.LAYERS,
            run=partial(in_memory.segment, finding.find),
            facts=("um_per_px",),
        ),
        ImageStage(
            "order",
            version=1,
            settings=("pith",),
            layers=lambda settings: ordering.LAYERS,
            run=partial(in_memory.segment, ordering.order),
            facts=("correction",),
            infers=lambda settings: False,
        ),
    ),
    merge=MergeStage(
        "measure",
        version=1,
        settings=("anatomy", "group_wall_um", "smallest_vessel_um2"),
        run=partial(in_memory.measure, measure),
    ),
    tables={"rings": RINGS, "vessels": VESSELS},
    scan=ScanPrograms((finding.find, ordering.order), measure, flatbed=False, coarsest=RING_SCALE),
    naming=NAMING,
    framed=False,
    part_images=4,
)
