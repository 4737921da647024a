"""Each leaf's veins: the grower's votes chunk by chunk, its rounds, and each leaf's threshold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from phenoscale.recipes.leaf.finding import chances_within
from phenoscale.schema.scan import Box, Patch, Scan, Sheet, Step, Steps, rounds
from phenoscale.segment import growing
from phenoscale.segment.parts import extent

Reply = dict[str, Any]


def find_veins(sheet: Sheet, boxes: Sequence[Box]) -> Steps[list[Reply]]:
    """For the blade in each box, which is numbered from 1 in the `blade` layer, a `piece`."""
    cells = sorted({cell for box in boxes for cell in box.cells(sheet.settings.chunk)})
    wanted = [Box.around(own for box in boxes if (own := box.clipped(c)).area) for c in cells]
    chunks = [chunk for chunk in (yield Step(cast_votes, wanted)) if chunk]
    if sheet.settings.veins == "grower":
        places = [Box(*chunk["box"]) for chunk in chunks]
        units = [
            chunk | {"beside": [[n, b] for n, b in enumerate(places) if _adjoin(box, b)]}
            for chunk, box in zip(chunks, places, strict=True)
        ]
        reached = yield from rounds(grow, units)
        patches = yield Step(count_votes, list(zip(chunks, reached, strict=True)))
    else:
        patches = [(chunk["box"], chunk["votes"], 1) for chunk in chunks]
    leaves = [
        [number, box, [patch for patch in patches if box.clipped(patch[0]).area]]
        for number, box in enumerate(boxes, 1)
    ]
    return (yield Step(threshold_veins, leaves))


def _adjoin(one: Box, other: Box) -> bool:
    return one != other and one.grown(1).clipped(other).area > 0


def cast_votes(scan: Scan, wanted: Sequence[int]) -> Reply | None:
    """One pass of the network over the blade within a box, with a halo that makes it exact."""
    around = Box(*wanted).grown(1)
    blade, seen = np.zeros(around.shape, bool), around.clipped(scan.bounds())
    blade[seen.within(around)] = scan.layer("blade", seen) > 0
    box = extent(blade[1:-1, 1:-1]).moved(*wanted[:2])
    if not box.area:
        return None
    votes = predict_box(scan, box)
    if scan.sheet.settings.veins == "unet":
        return {
            "box": box,
            "votes": scan.keep(votes[growing.CENTRE] + np.uint16(growing.ONE_VOTER)),
        }
    blade = np.ascontiguousarray(blade[box.grown(1).within(around)])
    seeds = growing.seeds(box, scan.sheet.settings.seed_spacing) - box[:2]
    sure = blade[1:, 1:][*seeds.T] & (votes[growing.CENTRE][*seeds.T] >= growing.START)
    pieces = {"votes": votes, "links": growing.link(votes, blade), "seeds": seeds[sure]}
    return {"box": box} | {name: scan.keep(piece) for name, piece in pieces.items()}


def predict_box(scan: Scan, box: Box) -> np.ndarray:
    """The grower's (9, y, x) votes. They are those of one pass over the whole image."""
    network = scan.network("veins")
    around = box.grown(network.halo, network.stride)
    return np.ascontiguousarray(chances_within(scan, network, box, around))


def grow(scan: Scan, unit: list[Any]) -> list[Any]:
    """Spread from the seeds, or from where the frontier came in; tell others where it went out."""
    chunk, state, arrivals = unit
    box = Box(*chunk["box"])
    if state is None:
        before, starts = np.zeros(box.grown(1).shape, np.uint8), scan.piece(chunk["seeds"])
    else:
        before, starts = scan.piece(state), np.concatenate(arrivals) - box[:2]
        if before[1:, 1:][*starts.T].all():
            return [state, []]
    reached = before.copy()
    growing.spread(scan.piece(chunk["links"]), reached, starts)
    messages = []
    for number, other in chunk["beside"]:
        rim = box.grown(1).clipped(other)
        window = rim.within(box.grown(1))
        if len(crossed := np.argwhere(reached[window] > before[window]) + rim[:2]):
            messages.append([number, crossed.tolist()])
    return [scan.keep(reached), messages]


def count_votes(scan: Scan, unit: list[Any]) -> Patch:
    chunk, reached = unit
    tallies = growing.tally(scan.piece(chunk["votes"]), scan.piece(reached))
    return Box(*chunk["box"]).grown(1), scan.keep(tallies), 1


def threshold_veins(scan: Scan, unit: list[Any]) -> Reply:
    number, box, patches = unit[0], Box(*unit[1]), unit[2]
    blade = scan.layer("blade", box) == number
    means = growing.mean_votes(scan.mosaic(patches, box, np.uint16, np.add))
    means *= blade
    threshold = growing.best_threshold(means, int(np.count_nonzero(blade)))
    return {"threshold": threshold / 255, "piece": scan.keep(means >= threshold)}
