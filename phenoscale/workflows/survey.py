"""Everything that can be learnt about a run's input without opening an image."""

import posixpath
from collections.abc import Callable, Mapping
from itertools import islice

from phenoscale.files.urls import canonical
from phenoscale.schema.errors import UsageError
from phenoscale.schema.fields import Join
from phenoscale.schema.options import Options
from phenoscale.schema.recipe import Recipe
from phenoscale.sources import calibration, describe
from phenoscale.sources.discover import IMAGE_SUFFIXES, Listing, discover
from phenoscale.sources.manifests import is_layout, read_manifest
from phenoscale.sources.metadata import read_metadata
from phenoscale.sources.pairing import pair_masks
from phenoscale.sources.pattern import Pattern

Notice = Callable[[str], None]


def survey(inputs: list[str], options: Options, notice: Notice, *, trays: bool = False) -> Listing:
    """List the images, with their masks and the fields from their names or a manifest."""
    pattern = Pattern(options.pattern) if options.pattern else None
    masks = canonical(options.masks) if options.masks else None
    if masks and any(f"{address}/".startswith(f"{masks}/") for address in inputs):
        raise UsageError(f"The images lie within {masks}. Keep the masks in a folder of their own.")
    named = [canonical(options.manifest)] if options.manifest else list(filter(is_layout, inputs))
    manifests = []
    for address in named:
        if not (manifest := read_manifest(address, options.date_order)):
            raise UsageError(f"{address} has no `images`, as phenodata's metadata.json does.")
        manifests.append(manifest)
    folders = [posixpath.dirname(address) if address in named else address for address in inputs]
    folders = folders or [manifest.folder for manifest in manifests if manifest.layout]
    listing = discover(folders, without=masks)
    if not named and not pattern:
        layouts = (read_manifest(a, options.date_order) for a in filter(is_layout, listing.others))
        manifests = list(filter(None, layouts))

    mismatches = describe.Mismatches()
    for address in listing.others:
        suffix = posixpath.splitext(address)[1].lower() or "no suffix"
        if not is_layout(address):
            mismatches.add(f"Not an image format, {suffix}", posixpath.basename(address))
    for manifest in manifests:
        describe.apply_manifest(listing, manifest, mismatches, whole=not folders)
    if manifests:
        describe.skip_unlisted(listing, manifests, mismatches)
    if pattern:
        describe.apply_pattern(listing, pattern, mismatches, "tray" if trays else "plant")
    describe.take_scales(listing)
    for found in listing.files.values() if trays else ():
        if found.fields and "plant" in found.fields:  # an image of a tray is not of one plant
            name = "meta_plant" if "tray" in found.fields else "tray"
            found.fields[name] = found.fields.pop("plant")
    if masks:
        pair_masks(listing, masks)
    if pattern or manifests:
        matched = sum(f.fields is not None and not f.problem for f in listing.files.values())
        notice(f"{matched:,} of {len(listing.files):,} images matched.")
    for line in mismatches:
        notice(line)
    return listing


def join_and_scale(
    listing: Listing, options: Options, recipe: Recipe, notice: Notice, *, trays: bool
) -> Join | None:
    """Check the metadata against the images' fields, and settle each image's scale."""
    join, mismatches = None, describe.Mismatches()
    if options.metadata:
        address = canonical(options.metadata)
        available = {name for found in listing.files.values() for name in found.fields or ()}
        metadata = read_metadata(address, available, trays=trays, date_order=options.date_order)
        describe.apply_metadata(listing, metadata, address, mismatches)
        join = metadata.join
        notice(f"Metadata: {len(join.rows):,} rows, joined by {' and '.join(join.key)}.")
    _scale_cameras(listing, options, recipe, mismatches)
    for found in listing.files.values() if options.scale else ():
        found.scale = found.scale or (options.scale or 0, "option")
    for line in mismatches:
        notice(line)
    usable = (found for found in listing.files.values() if not found.problem)
    for found in islice(usable, 5 if options.dry_run else 0):
        notice(f"  {describe.example(found, join)}")
    return join


def _scale_cameras(
    listing: Listing, options: Options, recipe: Recipe, mismatches: describe.Mismatches
) -> None:
    naming, names = recipe.naming, recipe.cameras
    if not (naming and names):
        if options.calibration:
            raise UsageError("--calibration is for shoots. Give the scale with --um-per-px.")
        return

    def camera(path: str, fields: Mapping[str, str]) -> calibration.Camera:
        named = naming.fill(path, fields)
        return named[names[0]], named[names[1]]

    if options.calibration:
        scales = calibration.read_calibration(canonical(options.calibration), camera)
        calibration.calibrate(listing.files.values(), scales, camera, mismatches)
    if options.scale:
        calibration.check_one_scale(listing.files.values(), camera, mismatches)


def no_images(inputs: list[str]) -> UsageError:
    suffixes = ", ".join(sorted(IMAGE_SUFFIXES))
    return UsageError(f"No images were found in {', '.join(inputs)}. Expected {suffixes}.")
