"""Tells from a video's container whether the file was cut off, which OpenCV's decoder keeps to itself.

A stated duration or frame count is no evidence: trims, sound tracks and late starts all change them.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from dasc_ros.io.files import accessing

# Reads the head of a container's next part, and gives the size of the rest; None for what is no part.
_PartReader = Callable[[BinaryIO], int | None]

_MP4_BOXES = b"ftyp styp moov moof mdat mfra sidx meta uuid free skip wide".split()
_MATROSKA_MAGIC, _ASF_MAGIC = b"\x1a\x45\xdf\xa3", b"\x30\x26\xb2\x75"
_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"  # what holds Matroska's blocks
_ASF_OBJECTS = (_ASF_MAGIC, b"\x36\x26\xb2\x75")  # how the names of the header and the data start
_TS_SYNC = 0x47
_TS_PACKETS = {188: 0, 192: 4, 204: 0}  # their sizes, each with the place of its sync byte


def is_cut(path: Path) -> bool:
    """Whether the file ends within one of its parts. A stream with no container cannot tell."""
    with accessing(path), path.open("rb") as file:
        start, size = file.read(1024), file.seek(0, os.SEEK_END)
        for packet, sync in _TS_PACKETS.items():
            if set(start[sync::packet]) == {_TS_SYNC}:
                return size % packet > 0
        position = file.seek(0)
        if start.startswith(_MATROSKA_MAGIC):
            return _is_matroska_cut(file, size)
        read_part = _part_reader(start)
        while read_part and position < size and (rest := read_part(file)) is not None:
            position = file.tell() + rest
            file.seek(min(position, size))
        return position > size


def _part_reader(start: bytes) -> _PartReader | None:
    if start[4:8] in _MP4_BOXES:
        return _mp4_box
    return {b"RIFF": _riff_chunk, _ASF_MAGIC: _asf_object}.get(start[:4])


def _mp4_box(file: BinaryIO) -> int | None:
    size, name = int.from_bytes(file.read(4), "big"), file.read(4)
    if name not in _MP4_BOXES:  # cameras append data of their own
        return None
    rest = int.from_bytes(file.read(8), "big") - 16 if size == 1 else size - 8
    return rest if rest >= 0 else None  # a size of 0 stands for all that follows


def _riff_chunk(file: BinaryIO) -> int | None:
    """A writer that could not go back, or was stopped, has left the outer sizes open: look inside those."""
    name, size = file.read(4), int.from_bytes(file.read(4), "little")
    if name in (b"RIFF", b"LIST") and size in (0, 2**32 - 1):
        return 4
    return size + size % 2 if name.isalnum() else None


def _is_matroska_cut(file: BinaryIO, size: int) -> bool:
    """Goes through every block, since the decoder skips what is missing between them in silence."""
    stated_end = 0
    while file.tell() < size:
        start, name, length = file.tell(), _matroska_number(file), _matroska_number(file)
        if not (name and length):
            return start < stated_end
        open_ended = 2 ** (7 * len(length)) - 1  # as in a live recording
        rest = int.from_bytes(length, "big") & open_ended
        if rest != open_ended:
            stated_end = max(stated_end, file.tell() + rest)
        if name not in (_SEGMENT, _CLUSTER):
            file.seek(min(file.tell() + rest, size))
        if name == _SEGMENT and stated_end <= size and rest != open_ended:
            size = stated_end  # anything may follow it
    return stated_end > size


def _matroska_number(file: BinaryIO) -> bytes:
    """Its first byte's leading zeros count the bytes that follow."""
    first = file.read(1)
    return first + file.read(8 - ord(first).bit_length()) if any(first) else b""


def _asf_object(file: BinaryIO) -> int | None:
    name, size = file.read(16), int.from_bytes(file.read(8), "little")
    return size - 24 if name.startswith(_ASF_OBJECTS) and size >= 24 else None
