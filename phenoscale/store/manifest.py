"""A store, and the manifest that says what is in it. docs/store.md gives the layout."""

import contextlib
import json
import re
import uuid
from dataclasses import dataclass
from typing import Any

import pydantic

from phenoscale.files import access
from phenoscale.schema.errors import StoreError, UsageError
from phenoscale.schema.traits import Trait

FORMAT = 1
MANIFEST = "phenoscale.json"
LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", access.PARTIAL)


class Method(pydantic.BaseModel, frozen=True):
    """How every image in a store is measured."""

    settings: dict[str, Any]
    model: str | None  # its SHA-256; None where the user gives the masks
    versions: dict[str, int]  # of each step


class Part(pydantic.BaseModel, frozen=True):
    """Images of one date that share an index file, and one file of each table."""

    date: str
    index: str
    checksum: str
    images: int
    fields: list[str]  # the metadata fields that its images have
    layout: str  # names the columns that its table files were written with


class Manifest(pydantic.BaseModel):
    format: int = FORMAT
    recipe: str
    method: Method
    folded: int = 0  # the records of leases up to this one are in the index
    parts: dict[int, Part] = {}
    files: dict[str, str] = {}  # each table file's checksum
    journal: list[tuple[str | None, str]] = []  # staged files yet to be moved; None deletes
    metadata: str | None = None  # the file of users' tables that is joined to the rows
    corrections: dict[str, str] = {}  # for an image's checksum, the file of the user's correction
    derived: str = ""  # names the input that the per-plant tables were derived from
    buckets: int = 1  # how many files each of their dates has at most
    columns: dict[str, list[Trait]] = {}  # the trait dictionary


@dataclass(frozen=True)
class Store:
    """The files under one canonical URL. Names are relative to it."""

    url: str

    def address(self, name: str) -> str:
        return f"{self.url}/{name}"

    def read(self, name: str, start: int | None = None, end: int | None = None) -> bytes:
        try:
            return access.read(self.address(name), start, end)
        except FileNotFoundError:
            raise self.damaged(name, "is missing") from None

    def write(self, name: str, content: bytes) -> None:
        access.write(self.address(name), content)

    def delete(self, *names: str) -> None:
        access.each(access.delete, map(self.address, names), like=self.url)

    def names(self, folder: str) -> list[str]:
        return [n for n in access.children(self.address(folder)) if not n.startswith(LITTER)]

    def damaged(self, name: str, how: str = "is damaged") -> "DamageError":
        return DamageError(
            f"{self.address(name)} {how}. Run `phenoscale verify {self.url}`; the next run then "
            "redoes what is broken."
        )

    def manifest(self) -> Manifest:
        manifest = self.find_manifest()
        if manifest is None:
            raise UsageError(f"{self.url} is not a phenoscale store: it has no {MANIFEST}.")
        return manifest

    def find_manifest(self) -> Manifest | None:
        found = access.info(self.url)
        if found and found["type"] != "directory":
            raise UsageError(f"{self.url} is a file. A store is a folder.")
        with contextlib.suppress(FileNotFoundError):
            return self._parse(access.read(self.address(MANIFEST)))
        return None

    def _parse(self, content: bytes) -> Manifest:
        try:
            fields = json.loads(content)
            if fields["format"] > FORMAT:
                raise UsageError(
                    f"{self.url} has store format {fields['format']}, from a newer release; this "
                    f"one reads up to {FORMAT}. Upgrade phenoscale."
                )
            return Manifest.model_validate(fields)
        except (KeyError, TypeError, ValueError):
            raise StoreError(
                f"{self.address(MANIFEST)} is damaged. Restore it from a backup."
            ) from None

    def save(self, manifest: Manifest) -> None:
        self.write(MANIFEST, manifest.model_dump_json(indent=1).encode())

    def check_unused(self) -> None:
        """Refuse to start a store among other files. A first run that died leaves only a lease."""
        others = [name for name in access.children(self.url) if not name.startswith(LITTER)]
        if others == ["leases"] and all(
            re.fullmatch(r"\d+\.json", n) for n in self.names("leases")
        ):
            return
        if others and MANIFEST not in others:
            raise UsageError(
                f"{self.url} holds other files, such as {others[0]}, and is not a phenoscale "
                "store. Give --out a new or empty folder."
            )


class DamageError(StoreError):
    """A file of the store is missing, or is not what its record says."""


def fresh_name(folder: str, lease: int, suffix: str = "") -> str:
    """A name that no other writer, dead or alive, will use."""
    return f"{folder}/{lease:06d}/{uuid.uuid4().hex[:16]}{suffix}"


def model_name(sha256: str) -> str:
    return f"models/{sha256}.safetensors"
