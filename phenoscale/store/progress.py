"""The work on one large image so far: its pieces, and the replies of the tasks that are done.

It lies under `work/`, and is deleted when the image is committed.
"""

import json
import struct
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numcodecs import Blosc

from phenoscale.files import access
from phenoscale.store.manifest import Store

FOLDER = "work"
_CODEC = Blosc("zstd", clevel=1, shuffle=Blosc.NOSHUFFLE)


@dataclass(frozen=True)
class Progress:
    store: Store
    key: str  # names the image, its state and the method

    def _fresh(self, kind: str) -> str:
        return f"{FOLDER}/{self.key}/{kind}/{uuid.uuid4().hex[:16]}"

    def keep(self, array: np.ndarray) -> str:
        """Store a piece. Its name ends with its checksum."""
        header = json.dumps([array.dtype.str, array.shape]).encode()
        body = _CODEC.encode(np.ascontiguousarray(array)) if array.size else b""
        content = struct.pack("<I", len(header)) + header + body
        name = f"{self._fresh('pieces')}-{access.digest(content)}"
        self.store.write(name, content)
        return name

    def piece(self, name: str) -> np.ndarray:
        content = self.store.read(name)
        if not name.endswith(access.digest(content)):
            raise self.store.damaged(name)
        end = 4 + struct.unpack_from("<I", content)[0]
        dtype, shape = json.loads(content[4:end])
        array = np.empty(shape, dtype)
        if array.size:
            _CODEC.decode(memoryview(content)[end:], array)
        return array

    def record(self, replies: Mapping[str, Any]) -> None:
        self.store.write(self._fresh("replies"), json.dumps(replies).encode())

    def replies(self) -> dict[str, Any]:
        """What earlier runs have recorded. The work of a damaged record is done again."""
        folder = f"{FOLDER}/{self.key}/replies"
        names = [f"{folder}/{name}" for name in self.store.names(folder)]
        replies: dict[str, Any] = {}
        for content in access.each(self.store.read, names, like=self.store.url):
            try:
                replies |= json.loads(content)
            except ValueError:
                continue
        return replies

    def discard(self) -> None:
        """The replies go first, so that none is left to name a piece that is gone."""
        for folder in (f"{FOLDER}/{self.key}/replies", f"{FOLDER}/{self.key}"):
            delete_below(self.store, folder)


def delete_below(store: Store, folder: str) -> None:
    store.delete(*(f"{folder}/{name}" for name in access.descendants(store.address(folder))))
    access.tidy(store.address(folder))
