"""Everything that can be learnt about a run's input without opening an image."""

from collections.abc import Callable

from phenoscale.files.urls import canonical
from phenoscale.schema.errors import UsageError
from phenoscale.schema.options import Options
from phenoscale.sources.discover import IMAGE_SUFFIXES, Listing, discover
from phenoscale.sources.pairing import pair_masks


def survey(inputs: list[str], options: Options, notice: Callable[[str], None]) -> Listing:
    masks = canonical(options.masks) if options.masks else None
    if masks and any(f"{address}/".startswith(f"{masks}/") for address in inputs):
        raise UsageError(f"The images lie within {masks}. Keep the masks in a folder of their own.")
    listing = discover(inputs, without=masks)
    if listing.others:
        kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in listing.others.most_common(8))
        notice(f"Passed over files that are not images: {kinds}.")
    if masks:
        pair_masks(listing, masks)
    if options.scale:
        for found in listing.files.values():
            found.scale = (options.scale, "option")
    return listing


def no_images(inputs: list[str]) -> UsageError:
    suffixes = ", ".join(sorted(IMAGE_SUFFIXES))
    return UsageError(f"No images were found in {', '.join(inputs)}. Expected {suffixes}.")
