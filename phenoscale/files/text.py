"""Users' text files."""

import charset_normalizer

from phenoscale.files import access
from phenoscale.schema.errors import UsageError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_limited(address: str, megabytes: int) -> bytes:
    """Read a file that the user named, refusing from its size alone one that is too large."""
    found = access.info(address)
    if not found or found["type"] == "directory":
        raise UsageError(f"{address}: no such file.")
    if found["size"] > megabytes * 2**20:
        raise UsageError(f"{address} is larger than the limit of {megabytes} MB.")
    return access.read(address)


def to_text(content: bytes, name: str) -> str:
    match = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()
    if match is None:
        raise UsageError(f"{name} is not a text file. Save it as UTF-8.")
    return str(match)
