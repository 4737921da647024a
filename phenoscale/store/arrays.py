"""Pixels and layers, stacked in sharded Zarr arrays. One task writes each array, once."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import zarr
from zarr.storage import MemoryStore

from phenoscale.files import access
from phenoscale.schema.scan import Box
from phenoscale.store import strict
from phenoscale.store.encoding import KEYS, compressors
from phenoscale.store.manifest import Store, fresh_name
from phenoscale.store.pyramids import Pyramid, is_pyramid
from phenoscale.store.records import PIXELS, Entry, Slot

MOST_PADDING = 1.3
"""Images of unequal size share an array while padding adds less than this factor."""


def write_stacks(
    store: Store, lease: int, name: str, images: dict[Hashable, np.ndarray]
) -> dict[Hashable, Slot]:
    """Store (y, x) layers or (y, x, channel) pixels, and say where each went."""
    slots = {}
    for keys in _alike(images):
        array = fresh_name("arrays", lease, f"-{name}.zarr")
        files = _encode([images[key] for key in keys])
        for file, content in files.items():
            store.write(f"{array}/{file}", content)
        checksum = access.digest(*files.values())
        for position, key in enumerate(keys):
            slots[key] = Slot(array, position, checksum, images[key].dtype.name)
    return slots


def _alike(images: dict[Hashable, np.ndarray]) -> Iterator[list[Hashable]]:
    group: list[Hashable] = []
    height = width = used = 0
    for key in sorted(images, key=lambda key: images[key].shape):
        y, x = images[key].shape[:2]
        if group and max(height, y) * max(width, x) * (len(group) + 1) > MOST_PADDING * (
            used + y * x
        ):
            yield group
            group, height, width, used = [], 0, 0, 0
        group.append(key)
        height, width, used = max(height, y), max(width, x), used + y * x
    if group:
        yield group


def _files_of(planes: bool) -> tuple[str, str]:
    """The two files of an array, with or without a channel axis."""
    return "zarr.json", "c.0.0.0.0" if planes else "c.0.0.0"


def _encode(images: Sequence[np.ndarray]) -> dict[str, bytes]:
    planes = images[0].ndim == 3
    height, width = np.max([image.shape[:2] for image in images], 0).tolist()
    stack = np.zeros((len(images), *images[0].shape[2:], height, width), images[0].dtype)
    for slot, image in zip(stack, images, strict=True):
        slot[..., : len(image), : image.shape[1]] = image.transpose(2, 0, 1) if planes else image
    files: dict[str, Any] = {}
    array = zarr.create_array(
        MemoryStore(files),
        shape=stack.shape,
        dtype=stack.dtype,
        shards=stack.shape,
        chunks=(1, *stack.shape[1:]),
        compressors=compressors(photo=planes),
        chunk_key_encoding=KEYS,
        dimension_names=("image", "channel", "y", "x") if planes else ("image", "y", "x"),
        attributes={"sizes": [list(image.shape[:2]) for image in images]},
        config={"write_empty_chunks": True},
    )
    array[...] = stack
    return {name: files[name].to_bytes() for name in _files_of(planes)}


def read_array(store: Store, entry: Entry, name: str, level: int = 0) -> np.ndarray:
    """One image's (y, x, channel) pixels, or one of its (y, x) layers. Scans have levels."""
    slot = entry.slots[name]
    if is_pyramid(slot):
        return Pyramid(store, slot).read(Box(0, 0, entry.height or 0, entry.width or 0), level)
    with strict.reading(store, slot.array):
        array = strict.open_array(store, slot.array)
        image = np.asarray(array[slot.position, ..., : entry.height, : entry.width])
    return np.ascontiguousarray(image.transpose(1, 2, 0)) if name == PIXELS else image


def is_sound(store: Store, name: str, slot: Slot) -> bool:
    """Whether the array of a slot is what was written. A lost file raises a DamageError."""
    if is_pyramid(slot):
        return Pyramid(store, slot).is_sound()
    files = (store.read(f"{slot.array}/{file}") for file in _files_of(name == PIXELS))
    return access.digest(*files) == slot.checksum
