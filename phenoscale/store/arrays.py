"""Pixels and layers, stacked in sharded Zarr arrays. One task writes each array, once."""

import asyncio
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import zarr
from zarr.abc.store import ByteRequest, OffsetByteRequest, RangeByteRequest, SuffixByteRequest
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import MemoryStore

from phenoscale.files import access
from phenoscale.schema.errors import StoreError
from phenoscale.store.manifest import Store, fresh_name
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


def files_of(planes: bool) -> tuple[str, str]:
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
        compressors=[
            # On photos zstd saves a further tenth, in three times as long.
            BloscCodec(cname="lz4", clevel=9, shuffle="bitshuffle")
            if planes
            else BloscCodec(cname="zstd", clevel=1, shuffle="noshuffle"),
            Crc32cCodec(),
        ],
        chunk_key_encoding={"name": "default", "separator": "."},
        dimension_names=("image", "channel", "y", "x") if planes else ("image", "y", "x"),
        attributes={"sizes": [list(image.shape[:2]) for image in images]},
        config={"write_empty_chunks": True},
    )
    array[...] = stack
    return {name: files[name].to_bytes() for name in files_of(planes)}


class _Strict(MemoryStore):
    """An array's files, where one that is missing is an error. Zarr itself would read zeros."""

    def __init__(self, store: Store, array: str) -> None:
        super().__init__(read_only=True)
        self._source, self._array = store, array

    async def get(
        self,
        key: str,
        prototype: BufferPrototype | None = None,
        byte_range: ByteRequest | None = None,
    ) -> Buffer:
        span: tuple[int | None, int | None] = (None, None)
        match byte_range:
            case RangeByteRequest(start, end):
                span = (start, end)
            case OffsetByteRequest(offset):
                span = (offset, None)
            case SuffixByteRequest(suffix):
                span = (-suffix, None)
        content = await asyncio.to_thread(self._source.read, f"{self._array}/{key}", *span)
        if not content:
            raise self._source.damaged(self._array)
        assert prototype
        return prototype.buffer.from_bytes(content)


def read_array(store: Store, entry: Entry, name: str) -> np.ndarray:
    """One image's (y, x, channel) pixels, or one of its (y, x) layers."""
    slot = entry.slots[name]
    try:
        array = zarr.open_array(_Strict(store, slot.array), mode="r", zarr_format=3)
        image = np.asarray(array[slot.position, ..., : entry.height, : entry.width])
    except StoreError:
        raise
    except Exception as error:  # a codec's complaint may be of any type
        raise store.damaged(slot.array) from error
    return np.ascontiguousarray(image.transpose(1, 2, 0)) if name == PIXELS else image
