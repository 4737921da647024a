"""Addresses: an absolute path for a local file, and a URL for anything else."""

import os
import re
from functools import cache

import fsspec
from fsspec.implementations.local import LocalFileSystem

from phenoscale.schema.errors import UsageError

OPTIONS = {"s3": {"max_concurrency": 1}}
"""With more than one, s3fs asks for an object's size before every download."""


def is_local(address: str) -> bool:
    return "://" not in address


def canonical(address: str | os.PathLike[str]) -> str:
    """The one spelling of an address that phenoscale stores and compares."""
    text = os.fspath(address)
    if is_local(text) or text.startswith("file://"):
        text = os.path.abspath(os.path.expanduser(text.removeprefix("file://")))
        return text.replace(os.sep, "/")
    refuse_credentials(text)
    protocol, _, rest = text.partition("://")
    protocol = "s3" if protocol == "s3a" else protocol
    _filesystem(protocol)
    return f"{protocol}://{rest.rstrip('/')}"


def refuse_credentials(url: str) -> None:
    protocol, _, rest = url.partition("://")
    signed = re.search(r"\?.*(signature|credential|token|key)=", rest, re.IGNORECASE)
    if re.match(r"[^/]*@|[^/]*:[^@]*@", rest) or signed or (protocol[:4] == "http" and "?" in rest):
        raise UsageError(
            f"This {protocol}:// URL holds credentials or a query, which would end up in the "
            "results. Give a plain URL, and credentials through the environment."
        )


def resolve(address: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """The filesystem of a canonical address, and its path there."""
    if is_local(address):
        return LocalFileSystem(), address
    filesystem = _filesystem(address.partition("://")[0])
    return filesystem, filesystem._strip_protocol(address)


@cache
def _filesystem(protocol: str) -> fsspec.AbstractFileSystem:
    try:
        return fsspec.filesystem(protocol, use_listings_cache=False, **OPTIONS.get(protocol, {}))
    except (ImportError, ValueError) as error:
        raise UsageError(f"Cannot use {protocol}:// addresses: {error}") from error
