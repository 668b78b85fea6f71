"""The compression formats of bags and of raw frames."""

import bz2
import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import lz4.frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["LARGEST_RECORD", "ZSTD_MAGIC", "unpack", "zstd"]

LARGEST_RECORD = 2**30  # bytes in one message or chunk
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "zlib": partial(zlib.decompressobj, 32 + zlib.MAX_WBITS),  # with either header
    "zstd": zstd.ZstdDecompressor,
}


def unpack(data: bytes, compression: str, size: int = LARGEST_RECORD) -> bytes:
    """At most `size` bytes, and as many as there are if `data` is cut short. Else a `ValueError`."""
    if compression in ("", "none"):
        return data
    try:
        return _DECOMPRESSORS[compression]().decompress(data, min(size, LARGEST_RECORD))
    except (OSError, RuntimeError, zlib.error, zstd.ZstdError) as error:  # in the order of the table
        raise ValueError(str(error)) from error
