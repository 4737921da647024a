"""List the images that files, folders, globs and URLs name. No image is opened."""

import glob
import os
import posixpath
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from fsspec.utils import glob_translate

from phenoscale.files import access
from phenoscale.files.urls import canonical, is_local
from phenoscale.schema.errors import UsageError
from phenoscale.schema.recipe import Status

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"})
STORE_MARKER = "phenoscale.json"
CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "lost+found"}
SETTLING_SECONDS = 60


@dataclass(slots=True)
class Found:
    """One image file, and what the run has learnt about it so far."""

    source: str
    relative: str  # from the input folder, or from the fixed part of a glob
    size: int = 0
    stamp: str | None = None  # changes when the file does
    fresh: bool = False  # so recently written that it may still be arriving
    problem: tuple[Status, str] | None = None  # why it cannot be worked on
    mask: "Found | None" = None
    fields: dict[str, str] | None = None  # None if nothing in this run describes it
    scale: tuple[float, str] | None = None  # in micrometres a pixel, and where that came from


@dataclass
class Listing:
    files: dict[str, Found] = field(default_factory=dict)  # by source
    others: list[str] = field(default_factory=list)  # the files that are not images


def discover(
    inputs: Iterable[str], *, suffixes: frozenset[str] = IMAGE_SUFFIXES, without: str | None = None
) -> Listing:
    """List every input, leaving out hidden files, stores and the folder `without`."""
    listing = Listing()
    for address in map(canonical, inputs):
        matched = 0
        for found in _expand(address):
            suffix = posixpath.splitext(found.relative)[1].lower()
            if without and found.source.startswith(f"{without}/"):
                continue
            matched += 1
            if suffix in suffixes:
                listing.files.setdefault(found.source, found)
            else:
                listing.others.append(found.source)
        if not matched and not access.info(address):
            raise UsageError(f"{address}: no such file or folder, and no file matches it.")
    return listing


def look_up(address: str, relative: str | None = None) -> Found | None:
    """One file as it is now, or None if there is no such file."""
    relative = relative or posixpath.basename(address)
    if is_local(address):
        return _local(address, relative) if os.path.isfile(address) else None
    detail = access.info(address)
    return _remote(address, relative, detail) if detail and detail["type"] == "file" else None


def _expand(address: str) -> Iterator[Found]:
    """A name that exists is taken literally, whatever characters it holds."""
    if found := look_up(address):
        yield found
        return
    root, pattern = address, ""
    while glob.has_magic(root) and not access.info(root):
        root, _, last = root.rpartition("/")
        pattern = posixpath.join(last, pattern) if pattern else last
    if not pattern:
        yield from _walk(root)
        return
    matches = re.compile(f"{glob_translate(pattern)}|{glob_translate(f'{pattern}/**')}")
    first = re.compile(glob_translate(pattern.partition("/")[0]))
    yield from (found for found in _walk(root, first) if matches.match(found.relative))


def _walk(root: str, first: re.Pattern[str] | None = None) -> Iterator[Found]:
    return _walk_local(root, first) if is_local(root) else _walk_remote(root)


def _hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in CLUTTER


def _walk_local(root: str, first: re.Pattern[str] | None) -> Iterator[Found]:
    """Visit each folder once, by its own name before a link's. `first` prunes the top level."""
    folders, links, seen = [""] if os.path.isdir(root or "/") else [], list[str](), set()
    while folders or links:
        prefix = (folders or links).pop()
        folder = f"{root}/{prefix}"
        real = os.path.realpath(folder)
        if real in seen or (prefix and os.path.realpath(root).startswith(real + os.sep)):
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            raise UsageError(f"Cannot list {folder}: {error.strerror}.") from None
        if any(entry.name == STORE_MARKER for entry in entries):
            continue
        for entry in entries:
            if _hidden(entry.name) or (first and not prefix and not first.match(entry.name)):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(f"{prefix}{entry.name}/")
            elif entry.is_symlink() and os.path.isdir(entry.path):
                links.append(f"{prefix}{entry.name}/")
            elif entry.is_symlink() or entry.is_file():
                yield _local(folder + entry.name, prefix + entry.name)


def _local(path: str, relative: str) -> Found:
    if not path.isascii() and (shown := _printable(path)) != path:
        problem = "its name is not valid Unicode. Rename the file."
        return Found(shown, _printable(relative), problem=("failed", problem))
    try:
        stat = os.stat(path)
    except OSError as error:
        return Found(path, relative, problem=("failed", f"cannot be read: {error.strerror}."))
    stamp = f"{stat.st_size}:{stat.st_mtime_ns}"
    return Found(path, relative, stat.st_size, stamp, _is_fresh(stat.st_mtime))


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _walk_remote(root: str) -> Iterator[Found]:
    files = access.descendants(root)
    marker = f"/{STORE_MARKER}"
    stores = tuple(f"/{n}".removesuffix(STORE_MARKER) for n in files if f"/{n}".endswith(marker))
    for name, detail in sorted(files.items()):
        if not f"/{name}".startswith(stores) and not any(map(_hidden, name.split("/"))):
            yield _remote(f"{root}/{name}", name, detail)


def _remote(address: str, relative: str, detail: dict[str, Any]) -> Found:
    modified = detail.get("LastModified")
    version = detail.get("ETag") or detail.get("etag") or detail.get("mtime") or modified
    size = detail["size"] or 0
    fresh = modified is not None and _is_fresh(modified.timestamp())
    return Found(address, relative, size, f"{size}:{version}" if version else None, fresh)


def _is_fresh(modified: float) -> bool:
    return abs(time.time() - modified) < SETTLING_SECONDS
