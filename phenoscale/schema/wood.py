"""The scales of the wood model's two networks in µm a pixel, and the classes of its GeoJSON."""

RING_SCALE = 3.26

LUMEN_SCALE = 0.8
"""An image with larger pixels is not enlarged to it."""

COARSEST_FOR_LUMENS = 4.0
"""Beyond this, a small vessel or a tracheid is only a few pixels wide."""

BOUNDARY_CLASS, BRIDGED_CLASS = "Ring boundary", "Bridged"
