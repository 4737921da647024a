"""The columns of the leaf recipe's tables. They hold the 68 traits of Lagergren et al. (2023)."""

from collections.abc import Iterable
from dataclasses import replace

from phenoscale.measure.imagej import COLOUR_TRAITS, SHAPE_TRAITS
from phenoscale.measure.petiole import PETIOLE_TRAITS
from phenoscale.measure.veins import VEIN_TRAITS
from phenoscale.schema.traits import Trait

ORGANS, SIDES = ("blade", "petiole"), ("top", "bottom")


def _named(prefix: str, traits: Iterable[Trait]) -> tuple[Trait, ...]:
    label = prefix.replace("_", ", ").capitalize()
    return tuple(
        replace(t, name=f"{prefix}_{t.name}", definition=f"{label}: {t.definition}.")
        for t in traits
    )


_MARGIN = (
    Trait("hole_area_px", "int", "px2", "Area of the holes, and of gaps that lobes enclose"),
    Trait("filled_area_px", "int", "px2", "Area with those filled"),
    Trait("teeth", "int", "", "Number of teeth and lobes, counted by the notches between them"),
)
SIZES = (
    *_named("blade", (*SHAPE_TRAITS, *_MARGIN)),
    *_named("petiole", (*SHAPE_TRAITS, *PETIOLE_TRAITS)),
)
VEINS = _named("vein", VEIN_TRAITS)
FLAGS = (
    Trait("cut_by_frame", "bool", "", "The blade reaches the image's edge."),
    Trait("petiole_cut_by_frame", "bool", "", "The petiole does; null if there is none."),
    Trait("touches_leaf", "bool", "", "It touches another leaf, which may hide a part of it."),
    Trait("may_be_several", "bool", "", "It has a neck or leaflets, as leaves that touch have."),
)
LEAF = Trait("leaf", "int", "", "The leaf's number in reading order, and its value in the layers.")
LEAVES = (
    LEAF,
    Trait("centre_x", "float", "pixels", "The blade's centre of area, from the left."),
    Trait("centre_y", "float", "pixels", "The blade's centre of area, from the top."),
    *FLAGS,
    Trait("blade_method", "text", "", "What drew the outline: tracer, unet or mask."),
    Trait("trace_fault", "text", "", "Why the U-Net stood in for the tracer."),
    Trait("vein_threshold", "float", "", "The mean probability above which a pixel is vein."),
    *SIZES,
    *(trait for organ in ORGANS for trait in _named(organ, COLOUR_TRAITS)),
    *VEINS,
)
SAMPLES = (
    replace(LEAF, definition="The leaf's number on the bottom scan, or else on the top scan."),
    *(Trait(f"{side}_source", "text", "", f"The scan of the {side} side.") for side in SIDES),
    Trait("top_leaf", "int", "", "The leaf's number on the top scan."),
    Trait("unjoined", "text", "", "Why the row has one side only."),
    *(replace(flag, definition=f"`{flag.name}` on either side.") for flag in FLAGS),
    *SIZES,
    *(t for organ in ORGANS for side in SIDES for t in _named(f"{organ}_{side}", COLOUR_TRAITS)),
    *VEINS,
)
