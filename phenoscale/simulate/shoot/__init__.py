"""Shoots in imaging cabinets, from the side and from above. Points are complex: x + iy."""
