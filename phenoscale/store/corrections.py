"""Users' corrections, as JSON. They are named by their checksum, and none is ever deleted."""

import json
from collections.abc import Mapping
from typing import Any

from phenoscale.files import access
from phenoscale.schema.errors import StoreError
from phenoscale.store.manifest import DamageError, Store


def _name(content: bytes) -> str:
    return f"corrections/{access.digest(content)}.json"


def save(store: Store, corrected: Mapping[str, Any]) -> dict[str, str]:
    """Returns each one's file."""
    names = {}
    for image, correction in corrected.items():
        content = json.dumps(correction, sort_keys=True).encode()
        names[image] = _name(content)
        store.write(names[image], content)
    return names


def load(store: Store, name: str) -> Any:
    try:
        if _name(content := store.read(name)) == name:
            return json.loads(content)
    except DamageError:
        pass
    raise StoreError(
        f"The correction {store.address(name)} is lost or damaged. Restore it from a backup, or "
        "give it again with `phenoscale correct`."
    )
