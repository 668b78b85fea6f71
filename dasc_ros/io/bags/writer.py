"""Writes a ROS 2 bag."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer

from dasc_ros.io.bags.types import typestore
from dasc_ros.io.files import new_folder

_UNLIMITED = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    history=interfaces.QosHistory.KEEP_LAST,
    depth=1,
    reliability=interfaces.QosReliability.RELIABLE,
    durability=interfaces.QosDurability.TRANSIENT_LOCAL,
    deadline=_UNLIMITED,
    lifespan=_UNLIMITED,
    liveliness=interfaces.QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_UNLIMITED,
    avoid_ros_namespace_conventions=False,
)
_LATCHED_TYPES = ("vision_msgs/msg/LabelInfo", "vision_msgs/msg/VisionInfo")


class BagWriter:
    """Times are in nanoseconds."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, interfaces.Connection] = {}

    def write(self, topic: str, time: int, message: Any) -> None:
        """A message from `MESSAGES` or from a `Bag`."""
        type_name = message.__msgtype__
        self.write_serialised(topic, type_name, time, typestore().serialize_cdr(message, type_name))

    def write_serialised(self, topic: str, type_name: str, time: int, data: bytes | memoryview) -> None:
        if topic not in self._connections:
            qos = [_LATCHED] if type_name in _LATCHED_TYPES else []
            self._connections[topic] = self._writer.add_connection(
                topic, type_name, typestore=typestore(), offered_qos_profiles=qos
            )
        self._writer.write(self._connections[topic], time, data)


@contextmanager
def writing_bag(path: str | Path, storage: str = "mcap") -> Iterator[BagWriter]:
    """The bag appears at `path`, a new folder, when the block ends well. `storage` is mcap or sqlite3."""
    plugin = StoragePlugin[storage.upper()]
    with new_folder(path) as draft, Writer(draft, version=8, storage_plugin=plugin) as writer:
        yield BagWriter(writer)
