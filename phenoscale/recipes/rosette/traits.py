"""The columns of the `rosettes` table."""

from dataclasses import replace

from phenoscale.measure.colour import COLOUR_TRAITS
from phenoscale.measure.shape import SHAPE_TRAITS
from phenoscale.schema.fields import BOX, KNOWN, POT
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
    Trait("total_area", "int", "px2", "Area of the whole frame or, on a tray, of the pot's box."),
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
    Trait("sharpness", "float", "", "Contrast within 1 px of the outline over that within 5 px."),
    Trait("centre_x", "float", "pixels", "The plant's centre of area, from the left."),
    Trait("centre_y", "float", "pixels", "The same, from the top."),
    Trait("card_found", "bool", "", "A colour card was found; null unless a setting uses one."),
    *(trait for trait in KNOWN if trait.name in POT),
    Trait("grid", "text", "", "The tray's ROWSxCOLS, as given or as counted."),
    *(
        Trait(name, "int", "pixels", "A side of the box round the pot and its plant.")
        for name in BOX
    ),
)
FRAMES = (
    Trait("dark", "bool", "", "The frame is too dark to judge."),
    Trait("blurred", "bool", "", "It has under 70% of the `sharpness` of the frames around it."),
    Trait("shifted", "bool", "", "The plant has moved in the frame."),
    Trait("jump", "bool", "", "The area changed suddenly, or the plant has gone."),
    Trait("duplicate", "bool", "", "Another image stands for this plant at this time."),
    Trait("unlike", "bool", "", "Its grid or view differs from the others', or it lacks a scale."),
    Trait("used", "bool", "", "The frame counts in `growth` and `plants`."),
)
GROWTH = (
    Trait("age", "float", "days", "From `sowing_date` to `time`, that of the day's middle frame."),
    Trait("days", "float", "days", "From the plant's first image to `time`."),
    Trait("frames", "int", "", "The day's frames that are used. With none, its traits are null."),
    Trait("area_px", "float", "px2", "`plant_region_area` at `time`, from the robust smooth."),
    Trait(
        "measured_area_px", "float", "px2", "The median `plant_region_area` of the day's frames."
    ),
    Trait("agr_px", "float", "px2/day", "Absolute growth rate: the slope of the smooth."),
    Trait("rgr", "float", "1/day", "Relative growth rate: the slope of its natural logarithm."),
    Trait("senescent_share", "float", "", "The day's median `class_senesc_share`."),
    Trait("anthocyanin_share", "float", "", "The day's median `class_antho_share`."),
    Trait("cut_by_frame", "bool", "", "The plant reaches the edge of one of the day's frames."),
    Trait("touches_neighbour", "bool", "", "It touches a neighbour in one of the day's frames."),
)
PLANTS = (
    Trait("frames", "int", "", "The frames that are used. `time` is that of the first image."),
    Trait("logistic_limit_px", "float", "px2", "The area that the logistic curve tends to."),
    Trait("logistic_rate", "float", "1/day", "The curve's relative growth rate while it is small."),
    Trait("logistic_midpoint", "time", "", "When the curve reaches half its limit."),
    Trait("logistic_midpoint_age", "float", "days", "The plant's age then."),
    Trait("logistic_error", "float", "", "Root mean square of the residuals of log area."),
    Trait("senescence_onset", "time", "", "From when the senescent share stays at 5% or more."),
    Trait("senescence_onset_age", "float", "days", "The plant's age then."),
)
