"""Stained cross-sections of wood. Lengths are in µm."""
