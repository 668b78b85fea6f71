"""Reads the MCAP files that `rosbags` cannot: cut off, without a message index, or not of ROS 2 alone."""

import os
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from dasc_ros.io.bags.scanning import (
    ROS1,
    Channel,
    Scan,
    Stored,
    exactly,
    expect,
    numbers,
    ros2_name,
    sized,
    up_to,
)
from dasc_ros.io.compression import unpack

_MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _CHUNK_INDEX, _ATTACHMENT = 2, 3, 4, 5, 6, 8, 9
_FOOTER_SIZE = 20


def has_message_index(path: Path) -> bool:
    """Whether a whole file's summary tells the channels of each chunk."""
    with path.open("rb") as file:
        file.seek(-_FOOTER_SIZE - len(_MAGIC), os.SEEK_END)
        (summary,) = numbers(file, "<Q")
        if not summary:
            return False
        file.seek(summary)
        listed = [numbers(record, "<32xI")[0] for kind, record in _records(file) if kind == _CHUNK_INDEX]
    return bool(listed) and all(listed)


def scan_mcap(path: Path) -> Scan:
    types, channels = {0: ""}, {}
    with path.open("rb") as file:
        expect(file, _MAGIC)
        for kind, record in _records(file):
            if kind == _SCHEMA:
                (schema,) = numbers(record, "<H")
                types[schema] = sized(record).decode()
            elif kind == _CHANNEL:
                channel, schema = numbers(record, "<HH")
                topic, encoding = sized(record).decode(), sized(record).decode()
                type_name = ros2_name(types[schema]) if encoding == ROS1 else types[schema]
                channels[channel] = Channel(topic, type_name, encoding)
            elif kind == _MESSAGE:
                channel, _, time, _ = numbers(record, "<HIQQ")
                yield Stored(channels[channel], time, record.read())
        expect(file, _MAGIC)


def _records(stream: BinaryIO) -> Iterator[tuple[int, BinaryIO]]:
    """Each record's kind and content up to the footer, with chunks unpacked."""
    while head := stream.read(1):
        kind, (size,) = ord(head), numbers(stream, "<Q")
        end = stream.tell() + size
        if not kind:  # a power loss can leave zeros
            raise EOFError
        if kind == _CHUNK:
            yield from _chunk(stream)
        elif kind != _ATTACHMENT:  # which may be of any size
            yield kind, BytesIO(exactly(stream, size))
        stream.seek(end)
        if kind == _FOOTER:
            return


def _chunk(stream: BinaryIO) -> Iterator[tuple[int, BinaryIO]]:
    _, _, full_size, checksum = numbers(stream, "<QQQI")
    compression, (stored_size,) = sized(stream).decode(), numbers(stream, "<Q")
    data = unpack(up_to(stream, stored_size), compression, full_size)
    if len(data) == full_size and checksum not in (0, zlib.crc32(data)):
        raise ValueError("a chunk's checksum is wrong")
    yield from _records(BytesIO(data))
    if len(data) < full_size:
        raise EOFError
