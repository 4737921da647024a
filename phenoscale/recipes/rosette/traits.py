"""The columns of the `rosettes` table."""

from dataclasses import replace

from phenoscale.measure.colour import COLOUR_TRAITS
from phenoscale.measure.shape import SHAPE_TRAITS
from phenoscale.schema.states import ANTHOCYANIN, GREEN, SENESCENT
from phenoscale.schema.traits import Trait

CLASSES = {"class_norm": GREEN, "class_senesc": SENESCENT, "class_antho": ANTHOCYANIN}
TISSUES = {
    "class_norm": "green tissue",
    "class_senesc": "senescent tissue",
    "class_antho": "anthocyanin-rich tissue",
}
REGIONS = {"plant_region": "the plant, by default without senescent tissue", **TISSUES}

ARADEEPOPSIS = (
    Trait("total_area", "int", "px2", "Area of the whole frame."),
    Trait("class_background_area", "int", "px2", "Area that is not this plant."),
    *(
        replace(trait, name=f"{region}_{trait.name}", definition=f"{trait.definition}: {meaning}.")
        for region, meaning in REGIONS.items()
        for trait in (*SHAPE_TRAITS, *COLOUR_TRAITS)
    ),
)
ROSETTES = (
    *ARADEEPOPSIS,
    *(
        Trait(f"{name}_share", "float", "", f"Share of {meaning} in all three classes, 0 to 1.")
        for name, meaning in TISSUES.items()
    ),
    Trait("cut_by_frame", "bool", "", "The plant reaches the frame's edge, so it may be larger."),
    Trait("touches_neighbour", "bool", "", "The plant was split from a neighbour that it touches."),
    Trait("too_dark", "bool", "", "The frame is too dark to judge, so its traits are null."),
    Trait("confidence", "float", "", "The model's mean probability over the plant's pixels."),
)
