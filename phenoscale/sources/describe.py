"""Give the files that were found their fields, and report every way in which that failed."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from phenoscale.files import access
from phenoscale.files.urls import is_local
from phenoscale.schema.errors import UsageError
from phenoscale.schema.fields import Join
from phenoscale.sources.discover import Found, Listing, look_up
from phenoscale.sources.manifests import Manifest
from phenoscale.sources.metadata import Metadata
from phenoscale.sources.pattern import Pattern
from phenoscale.sources.values import take_scale


class Mismatches:
    """Examples of each kind of mismatch."""

    def __init__(self) -> None:
        self._kinds: dict[str, list[str]] = defaultdict(list)

    def add(self, kind: str, example: str) -> None:
        self._kinds[kind].append(example)

    def __iter__(self) -> Iterator[str]:
        for kind, examples in self._kinds.items():
            unique = list(dict.fromkeys(examples))
            more = ", ..." if len(unique) > 3 else ""
            yield f"{kind} ({len(examples):,}): {', '.join(unique[:3])}{more}"


def _skip(found: Found, reason: str, mismatches: Mismatches) -> None:
    if not found.problem:
        found.problem = ("skipped", reason)
        mismatches.add(f"Skipped, since {reason.rstrip('.')}", found.relative)


def apply_manifest(
    listing: Listing, manifest: Manifest, mismatches: Mismatches, *, whole: bool
) -> None:
    """Relative paths count from the manifest's folder, or else from an input folder.

    A `whole` manifest is the input itself, so the files that it lists are looked up.
    """
    by_source = {_plain(source): found for source, found in listing.files.items()}
    by_relative = defaultdict(list)
    for found in by_source.values() if not manifest.layout else ():
        by_relative[_plain(found.relative)].append(found)
    for source, found in list(by_source.items()) if manifest.layout else ():
        by_source.setdefault(posixpath.splitext(source)[0], found)

    missing, matched = {}, 0
    for path, fields in manifest.images.items():
        address = _beside(manifest, path)
        candidates = [by_source[address]] if address in by_source else by_relative.get(path, [])
        if len(candidates) > 1:
            raise UsageError(f"{manifest.address} lists {path}, which several inputs hold.")
        for found in candidates:
            if found.fields not in (None, fields) and not manifest.layout:
                raise UsageError(f"{manifest.address} lists {found.source} twice. Keep one row.")
            found.fields, matched = dict(fields), matched + 1
        if not candidates:
            missing[address] = (path, fields)

    present = access.each(look_up, missing, like=manifest.address) if not manifest.layout else []
    for (address, (path, fields)), there in zip(
        missing.items(), present or [None] * len(missing), strict=True
    ):
        if there and not whole:
            mismatches.add("Listed in the manifest, but outside the input", path)
            continue
        if not there:
            mismatches.add(f"Listed in {posixpath.basename(manifest.address)}, but not found", path)
        if there or not manifest.layout:
            absent = "the manifest lists it, but there is no such file."
            found = there or Found(address, path, problem=("failed", absent))
            found.relative = address.removeprefix(f"{manifest.folder}/").lstrip("/")
            found.fields, matched = dict(fields), matched + bool(there)
            listing.files[address] = found
    if not matched and not manifest.layout:
        example = next(iter(manifest.images), "")
        raise UsageError(
            f"No file in {manifest.address} was found in the input, such as {example}. Paths count "
            "from the manifest's folder, or from an input folder."
        )


def skip_unlisted(listing: Listing, manifests: list[Manifest], mismatches: Mismatches) -> None:
    everywhere = not all(manifest.layout for manifest in manifests)
    folders = tuple(f"{manifest.folder}/" for manifest in manifests)
    for found in listing.files.values():
        if found.fields is None:
            if everywhere or found.source.startswith(folders):
                _skip(found, "the manifest does not list it.", mismatches)
        elif found.fields.get("imgtype", "").startswith("NIR"):
            _skip(found, "it is a near-infrared image.", mismatches)


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def _beside(manifest: Manifest, path: str) -> str:
    if not is_local(path) or posixpath.isabs(path) or path[1:3] == ":/":
        return path
    protocol, marker, folder = manifest.folder.rpartition("://")
    return _plain(f"{protocol}{marker}{posixpath.normpath(f'{folder}/{path}')}")


def apply_pattern(
    listing: Listing, pattern: Pattern, mismatches: Mismatches, identity: str
) -> None:
    """If names differ by their time alone, the input folder's name is the `identity` field."""
    one_series = pattern.names == {"time"} and not pattern.has_wildcard
    matched = 0
    for found in listing.files.values():
        try:
            fields = pattern.fields(found.relative)
        except ValueError as error:
            _skip(found, str(error), mismatches)
            continue
        if one_series:
            folder = found.source.rsplit("/", pattern.text.count("/") + 1)[0]
            fields[identity] = posixpath.basename(folder)
        found.fields, matched = fields | (found.fields or {}), matched + 1
    if listing.files and not matched:
        example = next(iter(listing.files.values())).relative
        raise UsageError(
            f"--pattern {pattern.text} matches none of the {len(listing.files):,} images, such as "
            f"{example}. It must cover the whole name; use * for parts that do not matter."
        )


def apply_metadata(listing: Listing, metadata: Metadata, name: str, mismatches: Mismatches) -> None:
    """Check the join, and take the images' scales from it. The rest is joined in the reduce."""
    join = metadata.join
    keys = [dict(zip(join.key, key.split("\t"), strict=False)) for key in join.rows]
    rows = {metadata.of_image(key) for key in keys}
    used = set()
    for found in listing.files.values():
        if found.problem:
            continue
        key = metadata.of_image(found.fields or {})
        used.add(key)
        if key not in rows:
            mismatches.add(
                "Images with no row in the metadata", " ".join(key).strip() or found.relative
            )
        if not found.scale and key in metadata.scales:
            found.scale = (metadata.scales[key], "metadata")
    for key in sorted(rows - used):
        mismatches.add("Metadata rows with no image in this input", " ".join(key))
    for line in metadata.keyless:
        mismatches.add(f"Metadata rows with no {' and '.join(join.key)}", f"line {line}")
    if used and not rows & used:
        ours, theirs = (", ".join(" ".join(k) for k in sorted(keys)[:3]) for keys in (used, rows))
        raise UsageError(
            f"No row of {name} matches any image. The images have {ours or 'no such field'}, and "
            f"the table has {theirs or 'no rows'}. Identifiers are text: 007 is not 7."
        )


def take_scales(listing: Listing) -> None:
    for found in listing.files.values():
        if found.fields and (scale := take_scale(found.fields)):
            found.scale = (scale, "metadata")


def example(found: Found, join: Join | None) -> str:
    fields = found.fields or {}
    fields = fields | (join.match(fields) if join else {})
    shown = [f"{name}={value}" for name, value in fields.items() if not name.startswith("_")]
    shown += [f"um_per_px={found.scale[0]:g}"] if found.scale else []
    return f"{found.relative}: {', '.join(shown) or 'no fields'}"
