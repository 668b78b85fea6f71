"""Reads the ROS 1 bags that `rosbags` cannot: cut off, and so without the index at their end."""

import struct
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
from dasc_ros.io.compression import LARGEST_RECORD, unpack
from dasc_ros.io.messages import NANOSECONDS

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG_HEADER, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\x02", b"\x03", b"\x05", b"\x06", b"\x07"


def scan_ros1(path: Path) -> Scan:
    channels = {}
    stated_chunks, indexed_chunks = None, 0  # a recorder states their number when it closes the bag
    with path.open("rb") as file:
        expect(file, _MAGIC)
        for header, data in _records(file):
            if header["op"] == _BAG_HEADER and any(header["index_pos"]):
                stated_chunks = int.from_bytes(header["chunk_count"], "little")
            elif header["op"] == _CHUNK_INFO:
                indexed_chunks += 1
            elif header["op"] == _CONNECTION:
                type_name = ros2_name(_fields(data)["type"].decode())
                channels[header["conn"]] = Channel(header["topic"].decode(), type_name, ROS1)
            elif header["op"] == _MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header["time"])
                yield Stored(channels[header["conn"]], seconds * NANOSECONDS + nanoseconds, data)
    if indexed_chunks != stated_chunks:
        raise EOFError


def _records(stream: BinaryIO) -> Iterator[tuple[dict[str, bytes], bytes]]:
    while head := stream.read(4):
        header = _fields(exactly(stream, int.from_bytes(head, "little")))
        if header["op"] == _CHUNK:
            # The chunk that was being written still says that its size is 0.
            data = up_to(stream, numbers(stream, "<I")[0] or LARGEST_RECORD)
            size = int.from_bytes(header["size"], "little") or 4 * len(data)
            yield from _records(BytesIO(unpack(data, header["compression"].decode(), size)))
        else:
            yield header, sized(stream)


def _fields(data: bytes) -> dict[str, bytes]:
    stream, fields = BytesIO(data), {}
    while stream.tell() < len(data):
        name, value = sized(stream).split(b"=", 1)
        fields[name.decode()] = value
    return fields
