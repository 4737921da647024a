"""The wood recipe's columns. ROXAS's name for a trait is in brackets."""

from phenoscale.schema.traits import MicroTrait, Trait

FLOW = "m4/(MPa s)"

YEARS = (
    Trait(
        "ring", "int", "", "The ring's number, from 1 at the pith's end, or else the top or left."
    ),
    Trait("year", "int", "", "Null without an `outer_year`, or while the pith's side is doubtful."),
    Trait("rings_outside", "int", "", "How many rings follow it; null while that is doubtful."),
)
RINGS = (
    *YEARS,
    Trait("incomplete", "bool", "", "An end ring that is cut off before the pith or the bark."),
    Trait("missing", "bool", "", "Marked as missing in a correction. Its width is 0."),
    MicroTrait("width_px", "float", "px", "Mean width at right angles to the ring (MRW)."),
    MicroTrait("min_width_px", "float", "px", "Its least width (MINRW)."),
    MicroTrait("max_width_px", "float", "px", "Its greatest width (MAXRW)."),
    Trait("area_px", "int", "px2", "Its wood, without tears (RA)."),
    Trait("torn", "bool", "", "A gap runs all through it, and is left out of the width."),
    Trait("confidence", "float", "", "That of its weaker boundary, 0 to 1; null if corrected."),
    Trait("bridged_share", "float", "", "The share of its boundaries that was inferred."),
    Trait("may_be_several", "bool", "", "A line in it was too faint to count as a boundary."),
    Trait("corrected", "bool", "", "The boundaries are the user's."),
    Trait("pith", "text", "", "top, bottom, left, right, or centre for curved rings."),
    Trait("pith_from", "text", "", "anatomy, curvature, setting or correction."),
    Trait("doubt", "text", "", "Why the direction of the years is unknown."),
    Trait("anatomy", "text", "", "conifer or hardwood."),
    Trait("vessel_count", "int", "", "Vessels or tracheids whose centre is in it (CNO)."),
    Trait("vessel_density_per_mm2", "float", "1/mm2", "Their number for its area (CD)."),
    Trait("lumen_area_px", "int", "px2", "Their lumens' total area (CTA)."),
    Trait("lumen_percent", "float", "%", "That, as a share of its area (RCTA)."),
    MicroTrait("mean_lumen_area_px", "float", "px2", "Of the lumens that are not cut (MLA)."),
    MicroTrait("median_lumen_area_px", "float", "px2", "Likewise."),
    MicroTrait("min_lumen_area_px", "float", "px2", "Likewise (MINLA)."),
    MicroTrait("max_lumen_area_px", "float", "px2", "Likewise (MAXLA)."),
    MicroTrait("weighted_hydraulic_diameter_px", "float", "px", "Σd⁵/Σd⁴ of those lumens (DHW)."),
    MicroTrait(
        "mean_hydraulic_diameter_px", "float", "px", "The fourth root of the mean d⁴ (DHM)."
    ),
    Trait("conductivity", "float", FLOW, "The sum of its lumens' (KH)."),
    Trait("specific_conductivity", "float", "m2/(MPa s)", "That, for its area (KS)."),
    Trait("grouping_index", "float", "", "Vessels a group; a solitary one is a group (RVGI)."),
    Trait("solitary_percent", "float", "%", "Of its vessels (RVSF)."),
    Trait("mean_group_size", "float", "", "Of the groups of two or more (RGSGV)."),
)
VESSELS = (
    Trait("vessel", "int", "", "The lumen's number, from the top of the image."),
    *YEARS,
    Trait("centre_x", "float", "pixels", "Its centroid, from the image's left edge."),
    Trait("centre_y", "float", "pixels", "The same from the top edge."),
    Trait("cut_by_edge", "bool", "", "It touches the frame, the section's edge or a tear."),
    MicroTrait("radial_distance_px", "float", "px", "From its ring's inner boundary (RADDISTR)."),
    Trait(
        "radial_percent", "float", "%", "That, as a share of the ring's width there (RRADDISTR)."
    ),
    MicroTrait("area_px", "int", "px2", "The lumen's pixels (LA)."),
    Trait("aspect_ratio", "float", "", "Of the ellipse with its second moments (ASP)."),
    MicroTrait("diameter_px", "float", "px", "Of the circle with its area."),
    MicroTrait("radial_diameter_px", "float", "px", "Of an ellipse with its area (DRAD)."),
    MicroTrait("tangential_diameter_px", "float", "px", "Likewise (DTAN)."),
    MicroTrait("hydraulic_diameter_px", "float", "px", "After Lewis and Boose (DH)."),
    Trait("conductivity", "float", FLOW, "After Nonweiler, for water at 20 °C (KH)."),
    Trait("group", "int", "", "The number that it shares with the vessels next to it."),
    Trait("group_size", "int", "", "1 if it is solitary. Both are null in conifers."),
)
