"""Scanned leaves, after Lagergren et al. (2023)."""

from functools import partial

from phenoscale.recipes import in_memory
from phenoscale.recipes.leaf.measuring import measure
from phenoscale.recipes.leaf.samples import NAMING, SERIES
from phenoscale.recipes.leaf.segmenting import LAYERS, segment
from phenoscale.recipes.leaf.settings import LeafSettings
from phenoscale.recipes.leaf.traits import LEAVES
from phenoscale.schema.recipe import ImageStage, MergeStage, Recipe, ScanPrograms

RECIPE = Recipe(
    name="leaf",
    settings=LeafSettings,
    model="leaf",
    classes=("background", "blade", "vein", "petiole"),
    stages=(
        ImageStage(
            "segment",
            version=1,
            settings=("blade", "veins", "seed_spacing", "smallest_leaf", "chunk", "precision"),
            layers=lambda settings: LAYERS,
            run=partial(in_memory.segment, segment),
        ),
    ),
    merge=MergeStage(
        "measure", version=1, settings=("vein_classes_mm",), run=partial(in_memory.measure, measure)
    ),
    tables={"leaves": LEAVES},
    series=SERIES,
    scan=ScanPrograms((segment,), measure, flatbed=True),
    naming=NAMING,
)
