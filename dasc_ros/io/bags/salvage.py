"""Reads the MCAP and ROS 1 files that `rosbags` refuses: cut off, and so without the index at their end.

Each function yields (topic, type, log time, data) from the start, and ends or raises at the cut.
"""

import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from dasc_ros.io.bags.compression import LARGEST_RECORD, unpack
from dasc_ros.io.messages import NANOSECONDS

Salvaged = Iterator[tuple[str, str, int, bytes]]

_MCAP_MAGIC, _ROS1_MAGIC = b"\x89MCAP0\r\n", b"#ROSBAG V2.0\n"
_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = 3, 4, 5, 6
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"


def salvage_mcap(path: Path) -> Salvaged:
    types, channels = {0: ""}, {}
    with path.open("rb") as file:
        if file.read(len(_MCAP_MAGIC)) != _MCAP_MAGIC:
            return
        for kind, record in _mcap_records(file):
            if kind == _MCAP_SCHEMA:
                (schema,) = numbers(record, "<H")
                types[schema] = _sized(record).decode()
            elif kind == _MCAP_CHANNEL:
                channel, schema = numbers(record, "<HH")
                channels[channel] = (_sized(record).decode(), types[schema])
            elif kind == _MCAP_MESSAGE:
                channel, _, time, _ = numbers(record, "<HIQQ")
                yield *channels[channel], time, record.read()


def _mcap_records(stream: BinaryIO) -> Iterator[tuple[int, BinaryIO]]:
    while head := stream.read(9):
        kind, size = struct.unpack("<BQ", head)
        if kind == _MCAP_CHUNK:
            _, _, full_size, _ = numbers(stream, "<QQQI")
            compression, (stored,) = _sized(stream).decode(), numbers(stream, "<Q")
            data = stream.read(min(stored, LARGEST_RECORD))
            yield from _mcap_records(BytesIO(unpack(data, compression, full_size)))
        elif kind:
            yield kind, BytesIO(exactly(stream, size))
        else:  # a power loss can leave zeros
            return


def salvage_ros1(path: Path) -> Salvaged:
    connections = {}
    with path.open("rb") as file:
        if file.read(len(_ROS1_MAGIC)) != _ROS1_MAGIC:
            return
        for header, data in _ros1_records(file):
            if header["op"] == _ROS1_CONNECTION:
                type_name = _ros1_fields(data)["type"].decode().replace("/", "/msg/")
                connections[header["conn"]] = (header["topic"].decode(), type_name)
            elif header["op"] == _ROS1_MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header["time"])
                yield *connections[header["conn"]], seconds * NANOSECONDS + nanoseconds, data


def _ros1_records(stream: BinaryIO) -> Iterator[tuple[dict[str, bytes], bytes]]:
    while head := stream.read(4):
        header = _ros1_fields(exactly(stream, int.from_bytes(head, "little")))
        if header["op"] == _ROS1_CHUNK:
            # The chunk that was being written still says that its size is 0.
            data = stream.read(min(numbers(stream, "<I")[0] or LARGEST_RECORD, LARGEST_RECORD))
            size = int.from_bytes(header["size"], "little") or 4 * len(data)
            yield from _ros1_records(BytesIO(unpack(data, header["compression"].decode(), size)))
        else:
            yield header, _sized(stream)


def _ros1_fields(data: bytes) -> dict[str, bytes]:
    stream, fields = BytesIO(data), {}
    while stream.tell() < len(data):
        name, value = _sized(stream).split(b"=", 1)
        fields[name.decode()] = value
    return fields


def exactly(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size) if size <= LARGEST_RECORD else b""
    if len(data) < size:
        raise EOFError
    return data


def numbers(stream: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, exactly(stream, struct.calcsize(layout)))


def _sized(stream: BinaryIO) -> bytes:
    return exactly(stream, numbers(stream, "<I")[0])
