"""Reads the sqlite3 bags that `rosbags` cannot: above all, those that were cut off.

SQLite finds rows from the top of a tree whose upper pages are written last, so a cut hides rows that
lie well before it. Here the tree's leaves are taken from the file as they come.
"""

import os
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from dasc_ros.io.bags.scanning import Channel, Scan, Stored, exactly, numbers
from dasc_ros.io.compression import LARGEST_RECORD

_TABLE_LEAF = b"\x0d"
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by type code; 8 and 9 stand for 0 and 1


def sqlite_is_whole(path: Path) -> bool:
    """False if it is shorter than its header says, or its last messages are still in the write-ahead log."""
    with path.open("rb") as file:
        page_size, pages = _size(file)
    log = _log_of(path)
    return path.stat().st_size >= page_size * pages and not (log.exists() and log.stat().st_size)


def scan_sqlite(path: Path) -> Scan:
    yield from _messages_with_log(path) if _log_of(path).exists() else _messages(path)
    if not sqlite_is_whole(path):
        raise EOFError


def _messages_with_log(path: Path) -> Scan:
    with TemporaryDirectory() as folder:  # replaying the log changes the files
        for file in (path, _log_of(path)):
            shutil.copyfile(file, Path(folder, file.name))
        with closing(sqlite3.connect(Path(folder, path.name))) as database:
            database.execute("PRAGMA wal_checkpoint")
        yield from _messages(Path(folder, path.name))


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def _size(file: BinaryIO) -> tuple[int, int]:
    page_size, pages = numbers(file, ">16xH10xI")
    return 2**16 if page_size == 1 else page_size, pages


def _messages(path: Path) -> Scan:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # accepts a file that is too short
        topics = database.execute("SELECT id, name, type, serialization_format FROM topics")
        channels = {key: Channel(*fields) for key, *fields in topics}
    with path.open("rb") as file:
        for row in _rows(file):
            codes = list(_type_codes(row))
            # Only `messages` has a row number, two integers and a blob.
            if len(codes) == 4 and codes[1] in _INTEGER_SIZES and codes[3] >= 12 and codes[3] % 2 == 0:
                channel = channels[_integer(row, codes[1])]
                yield Stored(channel, _integer(row, codes[2]), row.read())


def _rows(file: BinaryIO) -> Iterator[BinaryIO]:
    """Of all tables."""
    page_size, _ = _size(file)
    for number in range(1, -(-file.seek(0, os.SEEK_END) // page_size)):
        file.seek(number * page_size)
        page = exactly(file, page_size)  # raises at the cut
        if page.startswith(_TABLE_LEAF):
            for start in struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 8):
                yield BytesIO(b"".join(_pieces(BytesIO(page[start:]), file, page_size)))


def _pieces(cell: BinaryIO, file: BinaryIO, page_size: int) -> Iterator[bytes]:
    """A long row continues over a chain of pages. The sizes are those of SQLite's file format."""
    size, _ = _varint(cell), _varint(cell)
    most, least = page_size - 35, (page_size - 12) * 32 // 255 - 23
    remainder = least + (size - least) % (page_size - 4)
    here = size if size <= most else remainder if remainder <= most else least
    if size > LARGEST_RECORD:
        raise EOFError
    yield exactly(cell, here)
    following = numbers(cell, ">I")[0] if here < size else 0
    for done in range(here, size, page_size - 4):
        file.seek((following - 1) * page_size)
        (following,) = numbers(file, ">I")
        yield exactly(file, min(size - done, page_size - 4))


def _type_codes(row: BinaryIO) -> Iterator[int]:
    end = _varint(row)
    while row.tell() < end:
        yield _varint(row)


def _varint(stream: BinaryIO) -> int:
    number, byte = 0, 0x80
    while byte & 0x80:
        (byte,) = exactly(stream, 1)
        number = number << 7 | byte & 0x7F
    return number


def _integer(row: BinaryIO, code: int) -> int:
    return int.from_bytes(exactly(row, _INTEGER_SIZES[code]), "big", signed=True) + (code == 9)
