"""A whole bag, streamed in constant memory."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dasc_ros.errors import DataError
from dasc_ros.io.bags.storage import BagFile, Record, Topic
from dasc_ros.io.bags.types import COMPRESSED_IMAGE, IMAGE, typestore
from dasc_ros.io.damage import Damage
from dasc_ros.io.files import existing
from dasc_ros.io.kinds import bag_files
from dasc_ros.io.text import read_yaml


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
        for topic in (topic for file in self._files for topic in file.topics if topic.messages):
            earlier = self.topics[topic.name].messages if topic.name in self.topics else 0
            self.topics[topic.name] = topic._replace(messages=earlier + topic.messages)
        if not self.topics:
            self.damage.check()

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """In the order of recording, serialised as in ROS 2. Of ROS 1's types, the standard ones convert."""
        for file in self._files:
            for record in file.records(topics):
                if not file.is_ros1:
                    yield record
                elif record.type.startswith("vision_msgs/") or record.type not in typestore().types:
                    raise DataError(
                        f"{self.path}: ROS 1's {record.type} on {record.topic} has no ROS 2 equal"
                    )
                elif data := self._convert(typestore().ros1_to_cdr, record):
                    yield record._replace(data=bytes(data))

    def messages(self, topics: Collection[str]) -> Iterator[tuple[Record, Any]]:
        for record in self.records(topics):
            if message := self._convert(typestore().deserialize_cdr, record):
                yield record, message

    def topic(self, name: str, types: Collection[str]) -> str:
        """The bag's spelling of a topic that a user named."""
        fitting = sorted(topic.name for topic in self.topics.values() if topic.type in types)
        for wanted in (name.strip("/"), f"{name.strip('/')}/compressed"):
            for topic in fitting:
                if topic.strip("/") == wanted:
                    return topic
        kinds = " or ".join(kind.rpartition("/")[2] for kind in types)
        raise DataError(f"{self.path} has no {kinds} topic {name}; it has {', '.join(fitting) or 'none'}")

    def cameras(self) -> list[str]:
        """The topics of pictures: not depth, our own drawings, or the compressed copy of a raw topic."""
        images = {topic.name for topic in self.topics.values() if topic.type in (IMAGE, COMPRESSED_IMAGE)}
        originals = images - {f"{name}/compressed" for name in images}
        return sorted(
            name for name in originals if not name.endswith("/annotated") and not self.is_depth(name)
        )

    def camera(self, name: str | None = None) -> str:
        """The topic that was named, or else the only camera."""
        if name:
            return self.topic(name, (IMAGE, COMPRESSED_IMAGE))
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
        _, message = next(self.messages([topic]), (None, None))
        kind = getattr(message, "encoding", None) or getattr(message, "format", "")
        is_deep = kind.startswith(("16UC1", "mono16"))
        return kind.startswith("32FC1") or "compressedDepth" in kind or (is_deep and "depth" in topic.lower())

    def _convert(self, convert: Any, record: Record) -> Any:
        try:
            return convert(record.data, record.type)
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
