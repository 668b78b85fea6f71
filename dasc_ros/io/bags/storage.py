"""One file of a bag: MCAP, sqlite3 or ROS 1, perhaps compressed whole, perhaps cut off."""

import uuid
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2

from dasc_ros.io.bags.compression import ZSTD_MAGIC, unpack, zstd
from dasc_ros.io.bags.salvage import Salvaged, salvage_mcap, salvage_ros1
from dasc_ros.io.bags.sqlite import salvage_sqlite, sqlite_is_whole
from dasc_ros.io.files import accessing


class Topic(NamedTuple):
    name: str
    type: str  # such as sensor_msgs/msg/Image
    messages: int


class Record(NamedTuple):
    topic: str
    type: str
    time: int  # when it was recorded, in nanoseconds
    data: bytes


_SALVAGE: dict[str, Callable[[Path], Salvaged]] = {".mcap": salvage_mcap, ".db3": salvage_sqlite}


class BagFile:
    """`report` is told of any damage. `scratch` is a folder for what must be unpacked."""

    def __init__(self, path: Path, scratch: Path, report: Callable[[str], None]) -> None:
        self._name, self._report = path, report
        with accessing(path):
            path.open("rb").close()
        self._path = self._prepare(path, scratch)
        self.is_ros1 = self._path.suffix not in _SALVAGE
        try:
            with self._indexed() as reader:
                self.topics = [Topic(each.topic, each.msgtype, each.msgcount) for each in reader.connections]
            self._is_whole = True
        except Exception:  # rosbags lets many types through on a damaged file
            counts = Counter((record.topic, record.type) for record in self._salvaged())
            self.topics = [Topic(*key, count) for key, count in counts.items()]
            self._is_whole = False
            report(f"{path} is cut off or damaged after {counts.total()} messages")

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        try:
            for record in self._read(topics) if self._is_whole else self._salvaged():
                if record.topic in topics:
                    is_packed = not self.is_ros1 and record.data.startswith(ZSTD_MAGIC)
                    yield record._replace(data=unpack(record.data, "zstd")) if is_packed else record
        except Exception as error:
            self._report(f"{self._name} is damaged, and was read only in part: {error}")

    def _read(self, topics: Collection[str]) -> Iterator[Record]:
        with self._indexed() as reader:
            if wanted := [connection for connection in reader.connections if connection.topic in topics]:
                for connection, time, data in reader.messages(wanted):
                    yield Record(connection.topic, connection.msgtype, time, data)

    def _salvaged(self) -> Iterator[Record]:
        with suppress(Exception):  # whatever goes wrong is the cut, which has been reported
            yield from map(Record._make, _SALVAGE.get(self._path.suffix, salvage_ros1)(self._path))

    @contextmanager
    def _indexed(self) -> Iterator[Any]:
        if self._path.suffix == ".db3" and not sqlite_is_whole(self._path):
            raise EOFError
        with rosbag1.Reader(self._path) if self.is_ros1 else rosbag2.Reader(self._path) as reader:
            yield reader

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
