"""Mean colour and the colour indices of Del Valle et al. 2018, as ARADEEPOPSIS reports them."""

import cv2
import numpy as np

from phenoscale.schema.traits import Trait

COLOUR_TRAITS = (
    Trait("red_channel", "float", "0-255", "Mean red, R"),
    Trait("green_channel", "float", "0-255", "Mean green, G"),
    Trait("blue_channel", "float", "0-255", "Mean blue, B"),
    Trait("chroma_ratio", "float", "", "G / ((B + R) / 2)"),
    Trait("chroma_difference", "float", "", "(B + R) / 2 - G"),
    Trait("chroma_base", "float", "", "(B + R) / G"),
    Trait("green_strength", "float", "", "G / (R + G + B)"),
    Trait("blue_green_ratio", "float", "", "B / G"),
)


def measure_colour(image: np.ndarray, mask: np.ndarray) -> dict[str, float | None]:
    """The `COLOUR_TRAITS` of uint8 RGB pixels under a boolean mask; none if it is empty."""
    if not mask.any():
        return {}
    red, green, blue, _ = cv2.mean(image, mask.view(np.uint8))
    return {
        "red_channel": red,
        "green_channel": green,
        "blue_channel": blue,
        "chroma_ratio": ratio(green, (blue + red) / 2),
        "chroma_difference": (blue + red) / 2 - green,
        "chroma_base": ratio(blue + red, green),
        "green_strength": ratio(green, red + green + blue),
        "blue_green_ratio": ratio(blue, green),
    }


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
