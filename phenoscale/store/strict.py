"""A read-only Zarr store in which a lost file is an error. Zarr itself would read zeros."""

import asyncio
import contextlib
from collections.abc import Container, Iterator

import zarr
from zarr.abc.store import ByteRequest, OffsetByteRequest, RangeByteRequest, SuffixByteRequest
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import MemoryStore

from phenoscale.schema.errors import StoreError
from phenoscale.store.manifest import Store


class _Strict(MemoryStore):
    def __init__(self, store: Store, array: str, written: Container[str] | None) -> None:
        super().__init__(read_only=True)
        self._source, self._array, self._written = store, array, written

    async def get(
        self,
        key: str,
        prototype: BufferPrototype | None = None,
        byte_range: ByteRequest | None = None,
    ) -> Buffer | None:
        if self._written is not None and key not in self._written:
            return None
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


def open_array(
    store: Store, array: str, path: str = "", written: Container[str] | None = None
) -> zarr.Array:
    """`written` names the files below `array`, if those of empty shards were left out."""
    return zarr.open_array(_Strict(store, array, written), path=path, mode="r", zarr_format=3)


@contextlib.contextmanager
def reading(store: Store, array: str) -> Iterator[None]:
    try:
        yield
    except StoreError:
        raise
    except Exception as error:  # a codec's complaint may be of any type
        raise store.damaged(array) from error
