"""Scans and their layers as OME-Zarr 0.5, written strip by strip. One task writes each, once.

An image and each of its label images have a file that lists their other files, with checksums.
"""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import zarr
from zarr.storage import MemoryStore

from phenoscale.files import access
from phenoscale.schema.scan import Box
from phenoscale.segment.pyramid import count_levels, halve
from phenoscale.store import strict
from phenoscale.store.encoding import KEYS, compressors
from phenoscale.store.manifest import Store, fresh_name
from phenoscale.store.records import Slot

SUFFIX = ".ome.zarr"
LISTING = "checksums.json"
CHUNK, SHARD = 512, (1024, 8192)
STRIP = SHARD[0]
"""Rows that are written at a time."""

COLOURS = {"red": "FF0000", "green": "00FF00", "blue": "0000FF"}


def new_image(lease: int) -> str:
    return fresh_name("arrays", lease, SUFFIX)


def is_pyramid(slot: Slot) -> bool:
    return SUFFIX in slot.array


def owner(file: str) -> str:
    """The image, the group of labels or the label image that a file is part of."""
    match = re.match(rf".*?{re.escape(SUFFIX)}(/labels(/[^/]+(?=/))?)?", file)
    return match[0] if match else file


def write_pixels(
    store: Store, image: str, shape: Sequence[int], strips: Iterable[np.ndarray]
) -> Slot:
    """`strips` are uint8 (STRIP, x, 3), from the top down."""
    window = {"min": 0, "max": 255, "start": 0, "end": 255}
    channels = [
        {"label": name, "color": colour, "window": window, "active": True}
        for name, colour in COLOURS.items()
    ]
    shown = {"omero": {"channels": channels, "rdefs": {"model": "color"}}}
    return _write(store, image, (3, *shape[:2]), "uint8", strips, shown)


def write_layer(
    store: Store, image: str, name: str, shape: Sequence[int], dtype: str,
    strips: Iterable[np.ndarray],
) -> Slot:  # fmt: skip
    shown = {"image-label": {"source": {"image": "../../"}}}
    return _write(store, f"{image}/labels/{name}", tuple(shape), dtype, strips, shown)


def copy(store: Store, slot: Slot, image: str) -> Slot:
    """The same pixels or layer, as part of another image."""
    folder, checksums = image + slot.array.partition(SUFFIX)[2], Pyramid(store, slot).checksums

    def save(name: str) -> None:
        content = store.read(f"{slot.array}/{name}")
        if access.digest(content) != checksums.get(name, slot.checksum):
            raise store.damaged(slot.array)
        store.write(f"{folder}/{name}", content)

    for start in range(0, len(checksums) + 1, 8):
        access.each(save, [*checksums, LISTING][start : start + 8], like=store.url)
    return slot._replace(array=folder)


def list_layers(store: Store, image: str, names: Iterable[str]) -> None:
    store.write(f"{image}/labels/zarr.json", _group({"labels": list(names)}))


def strips_of(array: np.ndarray) -> list[np.ndarray]:
    return [array[top : top + STRIP] for top in range(0, len(array), STRIP)]


def _group(ome: dict[str, Any]) -> bytes:
    attributes = {"ome": {"version": "0.5", **ome}}
    return json.dumps({"zarr_format": 3, "node_type": "group", "attributes": attributes}).encode()


def _write(
    store: Store, folder: str, shape: tuple[int, ...], dtype: str, strips: Iterable[np.ndarray],
    shown: dict[str, Any],
) -> Slot:  # fmt: skip
    files: dict[str, Any] = {}
    levels = [_Level(files, level, shape, dtype) for level in range(count_levels(shape[-2:]))]
    checksums: dict[str, str] = {}

    def save(name: str) -> None:
        content = files.pop(name).to_bytes()
        checksums[name] = access.digest(content)
        store.write(f"{folder}/{name}", content)

    for strip in strips:
        rows: np.ndarray | None = strip
        for level in levels:
            if rows is None:
                break
            rows = level.add(rows)
        access.each(save, list(files), like=store.url)
    assert all(level.done == level.array.shape[-2] for level in levels)
    root = _group({"multiscales": [_multiscale(len(shape), len(levels))], **shown})
    checksums["zarr.json"] = access.digest(root)
    listing = json.dumps(checksums, sort_keys=True).encode()
    store.write(f"{folder}/zarr.json", root)
    store.write(f"{folder}/{LISTING}", listing)
    return Slot(folder, 0, access.digest(listing), dtype)


def _multiscale(axes: int, levels: int) -> dict[str, Any]:
    """In pixels: the scale is a fact that may be corrected later, so the tables hold it."""
    datasets = []
    for level in range(levels):
        size = 2.0**level
        shift = (size - 1) / 2 if axes == 3 else 0.0  # means, or samples
        moves = [
            {"type": "scale", "scale": [1.0, size, size][-axes:]},
            {"type": "translation", "translation": [0.0, shift, shift][-axes:]},
        ]
        datasets.append({"path": str(level), "coordinateTransformations": moves})
    names = [{"name": "c", "type": "channel"}, *({"name": n, "type": "space"} for n in "yx")]
    return {"axes": names[-axes:], "datasets": datasets}


class _Level:
    """Holds rows back until they fill a row of shards."""

    def __init__(self, files: dict[str, Any], level: int, shape: tuple[int, ...], dtype: str):
        *channels, height, width = shape
        sides = [-(-n // 2**level) for n in (height, width)]
        chunk = [min(CHUNK, n) for n in sides]
        shard = [min(most, -(-n // c) * c) for most, n, c in zip(SHARD, sides, chunk, strict=True)]
        self.array = zarr.create_array(
            zarr.storage.StorePath(MemoryStore(files), str(level)),
            shape=(*channels, *sides),
            dtype=dtype,
            chunks=(*channels, *chunk),
            shards=(*channels, *shard),
            compressors=compressors(photo=bool(channels)),
            chunk_key_encoding=KEYS,
            dimension_names=("c", "y", "x")[-len(shape) :],
            config={"write_empty_chunks": bool(channels)},
        )
        files.pop("zarr.json", None)  # a bare parent group, which Zarr adds
        self.held: list[np.ndarray] = []
        self.done = 0

    def add(self, rows: np.ndarray) -> np.ndarray | None:
        """Returns the rows for the next level, when some have been written."""
        self.held.append(rows)
        end = self.done + sum(map(len, self.held))
        if end - self.done < STRIP and end < self.array.shape[-2]:
            return None
        rows = np.concatenate(self.held) if len(self.held) > 1 else rows
        if rows.ndim == 3:
            planes = np.empty((3, *rows.shape[:2]), np.uint8)
            cv2.split(rows, list(planes))
            self.array[:, self.done : end] = planes
        elif rows.any():
            self.array[self.done : end] = rows
        self.held, self.done = [], end
        return halve(rows)


class Pyramid:
    """Reads boxes of a stored image or layer."""

    def __init__(self, store: Store, slot: Slot) -> None:
        self.store, self.slot = store, slot
        self._levels: dict[int, zarr.Array] = {}

    @cached_property
    def checksums(self) -> dict[str, str]:
        content = self.store.read(f"{self.slot.array}/{LISTING}")
        if access.digest(content) != self.slot.checksum:
            raise self.store.damaged(self.slot.array)
        return json.loads(content)

    def read(self, box: Box, level: int = 0) -> np.ndarray:
        """(y, x, 3) pixels, or a (y, x) layer."""
        with strict.reading(self.store, self.slot.array):
            if level not in self._levels:
                self._levels[level] = strict.open_array(
                    self.store, self.slot.array, str(level), self.checksums
                )
            part = np.asarray(self._levels[level][..., *box.within()])
        return cv2.merge(list(part)) if part.ndim == 3 else part

    def is_sound(self) -> bool:
        return all(
            access.digest(self.store.read(f"{self.slot.array}/{name}")) == checksum
            for name, checksum in self.checksums.items()
        )
