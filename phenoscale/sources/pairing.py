"""Pair each image with its mask, by relative path."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from phenoscale.schema.errors import UsageError
from phenoscale.sources.discover import IMAGE_SUFFIXES, Found, Listing, discover

MASK_SUFFIXES = IMAGE_SUFFIXES | {".h5", ".npy"}
TAIL = re.compile(r"[_ -](simple[_ ]segmentation|segmentation|seg|mask|label|fg)$", re.IGNORECASE)
"""What painting tools, and people, add to an image's name."""


def pair_masks(images: Listing, folder: str) -> None:
    """Give every image its mask, or a problem that says why it has none."""
    exact, tailed = defaultdict[str, list[Found]](list), defaultdict[str, list[Found]](list)
    for mask in discover([folder], suffixes=MASK_SUFFIXES).files.values():
        stem = posixpath.splitext(mask.relative)[0]
        exact[stem].append(mask)
        tailed[TAIL.sub("", stem)].append(mask)
    stems = Counter(posixpath.splitext(image.relative)[0] for image in images.files.values())
    names = Counter(image.relative for image in images.files.values())
    for image in images.files.values():
        stem = posixpath.splitext(image.relative)[0]
        masks = exact.get(stem) or tailed.get(stem, [])
        claims = stems[stem]
        if image.relative in exact:  # a.jpg.png
            masks, claims = exact[image.relative], names[image.relative]
        if image.problem:
            continue
        if not masks:
            image.problem = ("failed", f"it has no mask. Expected {folder}/{stem}.png.")
        elif len(masks) > 1:
            both = " and ".join(mask.relative for mask in masks)
            image.problem = ("failed", f"both {both} could be its mask. Remove one.")
        elif claims > 1:
            image.problem = (
                "failed",
                f"the mask {masks[0].relative} fits the name of {claims} images. Give their common "
                f"folder as the input, or name each mask in full, as in {image.relative}.png.",
            )
        else:
            image.mask = masks[0]
    if images.files and not any(image.mask for image in images.files.values()):
        first = min(images.files.values(), key=lambda image: image.problem or ())
        assert first.problem
        raise UsageError(
            f"No image pairs with a mask in {folder}. {first.source}: {first.problem[1]}"
        )


def find_named(name: str, relatives: Mapping[str, str]) -> list[str]:
    """The sources that a user means by a name: an address, the end of one, or that without its
    suffix. `relatives` has each source's relative path, which still fits after a move."""

    def stem(path: str) -> str:
        return posixpath.splitext(path)[0]

    for fits in (
        lambda source: name in (source, relatives[source]),
        lambda source: source.endswith(f"/{name}") or name.endswith(f"/{relatives[source]}"),
        lambda source: stem(source).endswith((f"/{name}", f"/{stem(name)}")),
        lambda source: source.endswith(f"/{stem(name)}"),
    ):
        if found := list(filter(fits, relatives)):
            return found
    return []
