"""One file of a bag: MCAP, sqlite3 or ROS 1, perhaps compressed whole, perhaps cut off."""

import uuid
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import apsw
from rosbags import rosbag1, rosbag2

from dasc_ros.io.bags.mcap import has_message_index, scan_mcap
from dasc_ros.io.bags.ros1 import scan_ros1
from dasc_ros.io.bags.scanning import CDR, FAULTS, ROS1, Channel, Scan, Stored
from dasc_ros.io.bags.sqlite import scan_sqlite, sqlite_is_whole
from dasc_ros.io.compression import ZSTD_MAGIC, unpack, zstd
from dasc_ros.io.files import accessing

# Its own errors, and those that rosbags lets through from its checks, its decompressors and a damaged size.
_DECODER_ERRORS = (
    *(rosbag1.ReaderError, rosbag2.ReaderError, apsw.Error, zstd.ZstdError),
    *(AssertionError, MemoryError, OSError, RuntimeError, TypeError, *FAULTS),
)
_SCANS: dict[str, Callable[[Path], Scan]] = {".mcap": scan_mcap, ".db3": scan_sqlite}


class BagFile:
    """`report` is told of any damage. `scratch` is a folder for what must be unpacked.

    `rosbags` reads a file by its index. Whatever it cannot read is scanned, which shows if it is damaged.
    """

    def __init__(self, path: Path, scratch: Path, report: Callable[[str], None]) -> None:
        self._name, self._report = path, report
        with accessing(path):
            path.open("rb").close()
        self._path = self._prepare(path, scratch)
        self.channels, self._is_indexed = self._listed_channels()
        if not self.channels:
            self.channels = Counter(stored.channel for stored in self._scanned())

    def messages(self, topics: Collection[str]) -> Scan:
        try:
            for stored in self._looked_up(topics) if self._is_indexed else self._scanned():
                if stored.channel.topic in topics:
                    is_packed = stored.channel.encoding == CDR and stored.data.startswith(ZSTD_MAGIC)
                    yield stored._replace(data=unpack(stored.data, "zstd")) if is_packed else stored
        except _DECODER_ERRORS as error:
            self._report(f"{self._name} is damaged, and was read only in part: {error}")

    def _listed_channels(self) -> tuple[Counter[Channel], bool]:
        """The index's counts of messages, if there are any; and whether it also leads to the messages."""
        counts: Counter[Channel] = Counter()
        try:
            if self._path.suffix == ".db3" and not sqlite_is_whole(self._path):
                return counts, False
            with self._reader() as reader:
                for connection in reader.connections:
                    counts += {_channel_of(connection): connection.msgcount}
            return counts, bool(counts) and (self._path.suffix != ".mcap" or has_message_index(self._path))
        except _DECODER_ERRORS:  # no proof of damage: it refuses some whole files too
            return Counter(), False

    def _looked_up(self, topics: Collection[str]) -> Scan:
        with self._reader() as reader:
            if wanted := [connection for connection in reader.connections if connection.topic in topics]:
                for connection, time, data in reader.messages(wanted):
                    yield Stored(_channel_of(connection), time, data)

    def _scanned(self) -> Scan:
        count = 0
        try:
            with accessing(self._name):
                for stored in _SCANS.get(self._path.suffix, scan_ros1)(self._path):
                    count += 1
                    yield stored
        except FAULTS:
            self._report(f"{self._name} is cut off or damaged after {count} messages")

    def _reader(self) -> Any:
        return (rosbag2 if self._path.suffix in _SCANS else rosbag1).Reader(self._path)

    def _prepare(self, path: Path, scratch: Path) -> Path:
        """A path that `rosbags` can open."""
        stand_in = scratch / f"{uuid.uuid4().hex}{Path(path.name.lower().removesuffix('.zstd')).suffix}"
        if path.suffix == ".zstd":
            with accessing(stand_in, "write"):
                self._unpack(path, stand_in)
        elif path.suffix != path.suffix.lower() or set(str(path)) & set("?#%"):  # it builds a URI unescaped
            stand_in.symlink_to(path.absolute())
        else:
            return path
        return stand_in

    def _unpack(self, packed: Path, unpacked: Path) -> None:
        with zstd.open(packed) as source, unpacked.open("wb") as target:
            try:
                while block := source.read1(2**16):
                    target.write(block)
            except (EOFError, zstd.ZstdError):
                self._report(f"{packed} is cut off or damaged")


def _channel_of(connection: Any) -> Channel:
    encoding = getattr(connection.ext, "serialization_format", ROS1)
    return Channel(connection.topic, connection.msgtype, encoding)
