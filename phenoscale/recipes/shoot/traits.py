"""The shoot recipe's columns."""

from dataclasses import replace

from phenoscale.measure.colour import COLOUR_TRAITS
from phenoscale.schema.traits import Trait

VIEWS = (
    Trait("area_px", "int", "px2", "The plant's pixels."),
    Trait("height_px", "int", "px", "From its lowest to its highest pixel."),
    Trait("width_px", "int", "px", "From its leftmost to its rightmost."),
    Trait("hull_area_px", "int", "px2", "The area of its convex hull."),
    Trait("compactness", "float", "", "Its area over that."),
    Trait("centre_x", "float", "pixels", "Its centre of mass, from the left."),
    Trait("centre_y", "float", "pixels", "The same, from the top."),
    Trait("centre_height_px", "float", "px", "That centre's height above its lowest edge."),
    *(replace(trait, definition=f"{trait.definition}.") for trait in COLOUR_TRAITS),
    Trait("yellow_share", "float", "", "The share of its pixels with a hue under 66°."),
    Trait("cut_by_frame", "bool", "", "It comes within two pixels of the frame's edge."),
    Trait("confidence", "float", "", "The coarse network's mean probability over it."),
    Trait("hue_threshold", "float", "degrees", "The one that was used, with `segmenter=hue`."),
)
SHOOTS = (
    Trait("age", "float", "days", "From `sowing_date` to `time`; else the field `age_days`."),
    Trait("days", "float", "days", "From the shoot's first image to `time`."),
    Trait("projected_area_mm2", "float", "mm2", "Twice the side views' mean area, and the top's."),
    Trait("formula", "text", "", "How that was summed."),
    Trait("reason", "text", "", "Why it is null."),
    Trait("side_views", "int", "", "How many were measured."),
    Trait("side_area_mm2", "float", "mm2", "Their mean area."),
    Trait("top_area_mm2", "float", "mm2", "The top view's."),
    Trait("height_mm", "float", "mm", "The side views' mean."),
    Trait("width_mm", "float", "mm", "Likewise."),
    Trait("compactness", "float", "", "Likewise."),
    Trait("green_strength", "float", "", "Likewise."),
    Trait("yellow_share", "float", "", "Likewise."),
    Trait("cut_by_frame", "bool", "", "The plant reaches the edge of one of the views."),
    Trait(
        "jump", "bool", "", "The projected area changed suddenly. A lone such visit has no rate."
    ),
    Trait("smoothed_area_mm2", "float", "mm2", "The projected area, from the robust smooth."),
    Trait("agr_mm2", "float", "mm2/day", "Absolute growth rate: the slope of the smooth."),
    Trait("rgr", "float", "1/day", "Relative growth rate: the slope of its natural logarithm."),
)
