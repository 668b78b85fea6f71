"""Images as recorders store them: bags of every kind, and videos. Input for tests and benchmarks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2

from dasc_ros.io.bags import MESSAGES
from dasc_ros.io.bags.types import COMPRESSED_IMAGE, typestore
from dasc_ros.records import Array

START = 1_700_000_000_123_456_789  # the first stamp, in nanoseconds
PERIOD = 100_000_000

KINDS = (
    "mcap",
    "mcap storage",  # after the space: how it is compressed
    "mcap message",
    "mcap file",
    "sqlite3",
    "sqlite3 message",
    "sqlite3 file",
    "ros1",
    "ros1 bz2",
    "ros1 lz4",
)

Entry = tuple[str, int, Any]  # topic, time, message


def camera(
    images: Iterable[Array], topic: str = "/camera/image_raw", form: str = "raw", start: int = START
) -> Iterator[Entry]:
    """Ten frames a second. `form` is raw, png or jpg."""
    for index, image in enumerate(images):
        header = MESSAGES.header(stamp := start + index * PERIOD, "lens")
        if form == "raw":
            yield topic, stamp, MESSAGES.image(header, image)
        else:
            data = np.ravel(cv2.imencode(f".{form}", image)[1])
            yield (
                f"{topic}/compressed",
                stamp,
                MESSAGES.make(COMPRESSED_IMAGE, header=header, format=form, data=data),
            )


def write_bag(path: Path, entries: Iterable[Entry], kind: str = "mcap") -> Path:
    """Returns the bag's path, which for ROS 1 ends in `.bag`."""
    store, connections = typestore(), {}
    is_ros1 = kind.startswith("ros1")
    path = path.with_suffix(".bag") if is_ros1 else path
    with _writer(path, *kind.upper().split()) as writer:
        for topic, time, message in entries:
            name = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=store)
            data = store.serialize_cdr(message, name)
            writer.write(connections[topic], time, store.cdr_to_ros1(data, name) if is_ros1 else data)
    return path


def _writer(path: Path, storage: str, compression: str = "") -> Any:
    if storage == "ROS1":
        old = rosbag1.Writer(path)
        if compression:
            old.set_compression(old.CompressionFormat[compression])
        return old
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression or "NONE"], rosbag2.CompressionFormat.ZSTD)
    return writer


def write_video(path: Path, images: Iterable[Array], rate: float = 10) -> Path:
    writer = cv2.VideoWriter()
    for image in images:
        if not writer.isOpened():
            codec = cv2.VideoWriter.fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v"))
            writer.open(str(path), cv2.CAP_FFMPEG, codec, rate, image.shape[1::-1])
        writer.write(image)
    writer.release()
    return path
