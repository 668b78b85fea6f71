"""What the readers share that need no index: they go through a file from its start.

Each yields the messages that it finds. It ends if the file is whole, and raises one of `FAULTS` if not.
"""

import os
import sqlite3
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from dasc_ros.io.compression import LARGEST_RECORD

CDR, ROS1 = "cdr", "ros1"

# A cut, and what a record's bytes lead to if they are not what the format prescribes.
FAULTS = (EOFError, ValueError, LookupError, OverflowError, struct.error, sqlite3.DatabaseError)


class Channel(NamedTuple):
    topic: str
    type: str
    encoding: str  # CDR, ROS1, or in MCAP any other, such as json


class Stored(NamedTuple):
    channel: Channel
    time: int
    data: bytes


Scan = Iterator[Stored]


def ros2_name(ros1_type: str) -> str:
    package, *_, name = ros1_type.split("/")
    return f"{package}/msg/{name}"


def expect(stream: BinaryIO, magic: bytes) -> None:
    if exactly(stream, len(magic)) != magic:
        raise ValueError(f"{magic!r} is missing")


def up_to(stream: BinaryIO, size: int) -> bytes:
    """A damaged size may be anything, and `read` would reserve it all."""
    start, end = stream.tell(), stream.seek(0, os.SEEK_END)
    stream.seek(start)
    return stream.read(min(size, max(end - start, 0), LARGEST_RECORD))


def exactly(stream: BinaryIO, size: int) -> bytes:
    data = b"" if size > LARGEST_RECORD else up_to(stream, size)
    if len(data) < size:
        raise EOFError
    return data


def numbers(stream: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, exactly(stream, struct.calcsize(layout)))


def sized(stream: BinaryIO) -> bytes:
    """Bytes that follow their 32-bit count."""
    return exactly(stream, numbers(stream, "<I")[0])
