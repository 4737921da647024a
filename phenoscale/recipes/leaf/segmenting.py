"""The leaf recipe's first stage: from pixels, or a user's mask, to its three layers."""

from typing import Any

from phenoscale.recipes.leaf.blades import cut_given, cut_leaf, trace
from phenoscale.recipes.leaf.finding import find_leaves
from phenoscale.recipes.leaf.veins import find_veins
from phenoscale.schema.scan import Box, Paint, Sheet, Step, Steps

LAYERS = ("blade", "veins", "petiole")
"""Each holds a leaf's number on its pixels. The blade includes its veins, but not its holes."""


def segment(sheet: Sheet) -> Steps[None]:
    if sheet.masked:
        (leaves,) = yield Step(cut_given, [None])
    else:
        leaves = yield from _cut_leaves(sheet)
    yield _paint(leaves, "blade", "petiole")
    if leaves and not sheet.masked and sheet.settings.veins != "none":
        boxes = [Box(*leaf["note"]["boxes"]["blade"]) for leaf in leaves]
        for leaf, box, own in zip(
            leaves, boxes, (yield from find_veins(sheet, boxes)), strict=True
        ):
            leaf["note"] = leaf["note"] | {"veined": True, "threshold": own["threshold"]}
            leaf["note"]["boxes"] = leaf["note"]["boxes"] | {"veins": box}
            leaf["pieces"] = leaf["pieces"] | {"veins": own["piece"]}
    sheet.notes["leaves"] = [leaf["note"] for leaf in leaves]
    yield _paint(leaves, "veins")


def _cut_leaves(sheet: Sheet) -> Steps[list[dict[str, Any]]]:
    (found,) = yield Step(find_leaves, [None])
    traced: list[dict[str, Any]] = [{}] * len(found)
    if sheet.settings.blade == "tracer" and found:
        traced = yield Step(trace, found, together=True)
    leaves = yield Step(cut_leaf, list(zip(found, traced, strict=True)))
    return [dict(leaf) for leaf in leaves if leaf]


def _paint(leaves: list[dict[str, Any]], *layers: str) -> Paint:
    patches = {
        layer: [
            (leaf["note"]["boxes"][layer], leaf["pieces"][layer], number)
            for number, leaf in enumerate(leaves, 1)
            if layer in leaf["pieces"]
        ]
        for layer in layers
    }
    return Paint(patches, "uint8" if len(leaves) < 256 else "uint16")
