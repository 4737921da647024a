"""One recipe for each type of image: its settings, tables and stages."""

from importlib import import_module

from phenoscale.schema.recipe import Recipe
from phenoscale.schema.validation import unknown

NAMES = ("rosette", "leaf", "wood", "shoot")


def find_recipe(name: str) -> Recipe:
    if name not in NAMES:
        raise unknown("recipe", name, NAMES)
    return import_module(f"{__name__}.{name}").RECIPE
