"""Users' labels for wood: lumens as masks, and boundaries as masks or as lines."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import cv2
import numpy as np

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.measure.evolution import pruned_lines
from phenoscale.recipes.wood import RECIPE
from phenoscale.recipes.wood.cutting import given_lumens
from phenoscale.schema.errors import UsageError
from phenoscale.schema.scan import Box
from phenoscale.schema.states import UNLABELLED
from phenoscale.schema.wood import COARSEST_FOR_LUMENS, LUMEN_SCALE, RING_SCALE
from phenoscale.segment.boundaries import as_pairs, as_points
from phenoscale.segment.resampling import Grid, reader, resample
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.wood.crops import BOUNDARY, HALF_WIDTH
from phenoscale.sources.discover import discover
from phenoscale.sources.drawings import GEOJSON, Drawing, read_drawings
from phenoscale.sources.pairing import find_named
from phenoscale.workflows.configuration import Path
from phenoscale.workflows.labelled import Example, LabelledSet, recipe_of


class WoodSet(LabelledSet):
    """For `rings`, each example has its `lines`. `masks` may then be a table of points, in which
    an image with no row has no boundary, or a folder of GeoJSON files."""

    def __init__(
        self, task: str, images: Path, masks: Path | None, bits: int | None, scale: float | None
    ) -> None:
        address = canonical(masks or "")
        one_file = (access.info(address) or {}).get("type") == "file"
        files = {address: posixpath.basename(address)} if one_file else {
            found.source: found.relative
            for found in discover([address], suffixes=frozenset(GEOJSON)).files.values()
        }  # fmt: skip
        self.task, self.drawings = task, dict[str, Drawing]()
        self.drawn = task == "rings" and bool(files)
        super().__init__(RECIPE, images, None if self.drawn else masks, bits, scale)
        if self.drawn:
            self._pair(files, whole=one_file)

    def _pair(self, files: dict[str, str], *, whole: bool) -> None:
        relatives = {found.source: found.relative for found in self.files}
        for address, own in files.items():
            for named, drawing in read_drawings(address).items():
                found = find_named(named if named and whole else own, relatives)
                found = found or (list(relatives) if whole and not named else [])
                if len(found) != 1:
                    self.left_out.append(f"{named or own}: it fits {len(found)} of the images.")
                else:
                    self.drawings.setdefault(relatives[found[0]], Drawing()).lines += drawing.lines
        if not self.drawings:
            raise UsageError(f"No image pairs with the lines. {self.left_out[-1]}")
        if not whole:
            self.left_out += [
                f"{n}: it has no lines." for n in relatives.values() if n not in self.drawings
            ]
            self.files = [found for found in self.files if found.relative in self.drawings]

    def __iter__(self) -> Iterator[Example]:
        for example in super().__iter__():
            if not example.um_per_px:
                raise UsageError(f"{example.name}: its scale is unknown. Give --um-per-px.")
            if self.task == "lumens" and example.um_per_px > COARSEST_FOR_LUMENS:
                raise UsageError(f"Lumens need a scale under {COARSEST_FOR_LUMENS:g} µm a pixel.")
            if self.drawn:
                example = replace(example, lines=self.drawings.get(example.name, Drawing()).lines)
            elif self.task == "rings":
                example = replace(example, lines=_traced(example.truth))
            yield example


def labelled_set(
    task: str, images: Path, masks: Path | None, bits: int | None, scale: float | None
) -> LabelledSet:
    if (recipe := recipe_of(task)) is RECIPE:
        return WoodSet(task, images, masks, bits, scale)
    return LabelledSet(recipe, images, masks, bits, scale)


def _traced(mask: np.ndarray) -> list[list[list[float]]]:
    """The lines of a mask. Where it has lumens too, they are its class 2."""
    marked = mask == 2 if (mask == 2).any() else (mask > 0) & (mask != UNLABELLED)
    if marked.mean() > 0.3:
        raise UsageError("A mask for rings must mark their boundaries as lines, not their areas.")
    lines = (line for line in pruned_lines(np.pad(marked, 16, "edge"), 12) if len(line) > 20)
    return [(np.vstack([line[:-1:4], line[-1:]])[:, ::-1] - 15.5).tolist() for line in lines]


def drawing_of(example: Example) -> dict[str, object]:
    return asdict(Drawing(example.lines or []))


def wood_photos(task: str, examples: Sequence[Example]) -> list[Labelled]:
    """Each at its network's scale."""
    return [(_ring_photo if task == "rings" else _lumen_photo)(example) for example in examples]


def _reduced(example: Example, plane: np.ndarray, um_per_px: float) -> np.ndarray:
    grid = Grid(plane.shape[:2], um_per_px / (example.um_per_px or 1))
    return resample(reader(plane), Box.of(plane.shape), grid.bounds, grid.step)


def _lumen_photo(example: Example) -> Labelled:
    scale, truth = max(LUMEN_SCALE, example.um_per_px or 0), example.truth
    planes = (given_lumens(truth) * np.uint8(255), (truth != UNLABELLED) * np.uint8(255))
    image, targets, known = (_reduced(example, own, scale) for own in (example.pixels, *planes))
    return Labelled(image, targets[..., None], known[..., None])


def _ring_photo(example: Example) -> Labelled:
    """Only the boundaries are known. The simulated crops keep the network's other outputs."""
    image = _reduced(example, example.pixels, RING_SCALE)
    line, ratio = np.zeros(image.shape[:2], np.uint8), (example.um_per_px or 1) / RING_SCALE
    for points in (as_points(own) * ratio - 0.5 - 0.5j for own in example.lines or ()):
        vertices = (as_pairs(points) * 16).astype(np.int32)
        cv2.polylines(line, [vertices], False, 255, round(2 * HALF_WIDTH / RING_SCALE) - 1, 16, 4)
    targets, known = np.zeros((2, *line.shape, 4), np.uint8)
    targets[..., BOUNDARY], known[..., BOUNDARY] = line, 255
    if example.truth.size:
        labelled = (example.truth != UNLABELLED) * np.uint8(255)
        known[..., BOUNDARY] = _reduced(example, labelled, RING_SCALE)
    return Labelled(image, targets, known)
