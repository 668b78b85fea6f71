"""A whole bag, streamed in constant memory."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from dasc_ros.errors import DataError
from dasc_ros.io.bags.scanning import CDR, ROS1
from dasc_ros.io.bags.storage import BagFile
from dasc_ros.io.bags.types import typestore
from dasc_ros.io.camera_topics import DEPTH_TRANSPORTS, IMAGE_TYPES, PICTURE_TRANSPORTS, base_topic
from dasc_ros.io.damage import Damage
from dasc_ros.io.encodings import encoding_of
from dasc_ros.io.files import existing
from dasc_ros.io.kinds import bag_files
from dasc_ros.io.text import read_yaml

_OUR_IMAGES = ("/annotated", "/masks")


class Topic(NamedTuple):
    name: str
    type: str  # such as sensor_msgs/msg/Image
    messages: int


class Record(NamedTuple):
    topic: str
    type: str
    time: int  # when it was recorded, in nanoseconds
    data: bytes


class Bag:
    """A ROS 2 bag's folder or one of its files, a ROS 1 bag, or a folder with the parts of one.

    Use it in a `with` block. A damaged bag is read as far as it goes: call `damage.check` afterwards.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = existing(path)
        self.damage = Damage()
        self._scratch = TemporaryDirectory(prefix="dasc-")
        self._files = [
            BagFile(file, Path(self._scratch.name), self.damage.add) for file in bag_files(self.path)
        ]
        if not self._files:
            raise DataError(f"{path} is not a bag: it neither is nor holds a .mcap, .db3 or .bag file")
        self._report_missing_files()
        self.topics: dict[str, Topic] = {}  # those that have messages
        for channel, count in (item for file in self._files for item in file.channels.items()):
            earlier = self.topics[channel.topic].messages if channel.topic in self.topics else 0
            self.topics[channel.topic] = Topic(channel.topic, channel.type, earlier + count)
        if not self.topics:
            self.damage.check()

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """In the order of recording, serialised as in ROS 2. Of ROS 1's types, the standard ones convert."""
        for file in self._files:
            for (topic, type_name, encoding), time, data in file.messages(topics):
                record = Record(topic, type_name, time, data)
                if encoding == CDR:
                    yield record
                elif encoding != ROS1:
                    raise DataError(f"{self.path}: {topic} is encoded as {encoding}, not as ROS messages")
                elif type_name.startswith("vision_msgs/") or type_name not in typestore().types:
                    raise DataError(f"{self.path}: ROS 1's {type_name} on {topic} has no ROS 2 equal")
                elif converted := self._convert(typestore().ros1_to_cdr, record):
                    yield record._replace(data=bytes(converted))

    def messages(self, topics: Collection[str]) -> Iterator[tuple[Record, Any]]:
        for record in self.records(topics):
            if message := self._convert(typestore().deserialize_cdr, record):
                yield record, message

    def topic(self, name: str, types: Collection[str], *, depth: bool = False) -> str:
        """The bag's spelling of a topic that a user named, perhaps without its transport."""
        fitting = sorted(topic.name for topic in self.topics.values() if topic.type in types)
        for ending in DEPTH_TRANSPORTS if depth else PICTURE_TRANSPORTS:
            for topic in fitting:
                if topic.strip("/") == name.strip("/") + ending:
                    return topic
        kinds = " or ".join(kind.rpartition("/")[2] for kind in types)
        raise DataError(f"{self.path} has no {kinds} topic {name}; it has {', '.join(fitting) or 'none'}")

    def cameras(self) -> list[str]:
        """The topics of pictures: not depth, our own drawings, or another transport's copy of a topic."""
        return self._images(PICTURE_TRANSPORTS, depth=False)

    def depth_topics(self) -> list[str]:
        return self._images(DEPTH_TRANSPORTS, depth=True)

    def camera(self, name: str | None = None) -> str:
        """The topic that was named, or else the only camera."""
        if name:
            return self.topic(name, IMAGE_TYPES)
        cameras = self.cameras()
        if len(cameras) > 1:
            raise DataError(f"{self.path} has several cameras; choose one with --topic: {', '.join(cameras)}")
        if not cameras:
            self.damage.check()
            raise DataError(
                f"{self.path} has no camera topic, only {', '.join(self.topics) or 'no messages'}"
            )
        return cameras[0]

    def is_depth(self, topic: str) -> bool:
        """Of an image topic, by its first message."""
        kind = encoding_of(message) if (message := self.first(topic)) else ""
        is_deep = kind.startswith(("16UC1", "mono16"))
        return kind.startswith("32FC1") or "compressedDepth" in kind or (is_deep and "depth" in topic.lower())

    def first(self, topic: str) -> Any:
        """A topic's first message, or None."""
        return next((message for _, message in self.messages([topic])), None)

    def _images(self, transports: Sequence[str], *, depth: bool) -> list[str]:
        """One topic for each stream of images, in the first of the `transports` that it has."""
        names = {topic.name for topic in self.topics.values() if topic.type in IMAGE_TYPES}
        streams = {base_topic(name) for name in names if not base_topic(name).endswith(_OUR_IMAGES)}
        copies = ([base + ending for ending in transports if base + ending in names] for base in streams)
        return sorted(each[0] for each in copies if each and self.is_depth(each[0]) == depth)

    def _convert(self, convert: Any, record: Record) -> Any:
        try:
            return convert(record.data, record.type)
        except MemoryError:
            raise
        except Exception:  # the generated decoders raise whatever the bytes lead to
            self.damage.add(
                f"{self.path}: a message on {record.topic} is not a {record.type} as Humble defines it"
            )
            return None

    def _report_missing_files(self) -> None:
        with suppress(DataError, KeyError, TypeError):  # the metadata is not needed otherwise
            metadata = read_yaml(self.path / "metadata.yaml")["rosbag2_bagfile_information"]
            for name in metadata["relative_file_paths"]:
                listed = self.path / Path(name).name
                if not listed.exists() and not (listed.suffix == ".zstd" and listed.with_suffix("").exists()):
                    self.damage.add(f"{listed} is a part of the bag, but is missing")
