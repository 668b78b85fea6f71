"""Images as recorders store them: bags of every kind, and videos. Input for tests and benchmarks."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2

from dasc_ros.io.bags import MESSAGES
from dasc_ros.io.bags.types import typestore
from dasc_ros.io.camera_topics import CAMERA_INFO, COMPRESSED_IMAGE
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


def write_plain_mcap(
    path: Path, entries: Iterable[Entry], profile: str = "ros2", *, with_json: bool = False
) -> Path:
    """As tools other than rosbag2 write it: any profile, and one chunk with no message index."""

    def text(value: str) -> bytes:
        return struct.pack("<I", len(value.encode())) + value.encode()

    def record(kind: int, *parts: bytes) -> bytes:
        return struct.pack("<BQ", kind, sum(map(len, parts))) + b"".join(parts)

    def declare(topic: str, name: str, language: str, encoding: str) -> None:
        number = struct.pack("<H", len(channels) + 1)
        schema = record(3, number, text(name), text(language), text(""))
        channels[topic] = schema + record(4, number, number, text(topic), text(encoding), bytes(4))

    def message_record(topic: str, time: int, data: bytes) -> bytes:
        return record(5, struct.pack("<HIQQ", list(channels).index(topic) + 1, 0, time, time), data)

    store, channels, messages = typestore(), {}, []
    for topic, time, message in entries:
        name = message.__msgtype__
        data, declared = store.serialize_cdr(message, name), (name, "ros2msg", "cdr")
        if profile == "ros1":
            data, declared = store.cdr_to_ros1(data, name), (name.replace("/msg", ""), "ros1msg", "ros1")
        if topic not in channels:
            declare(topic, *declared)
        messages.append(message_record(topic, time, bytes(data)))
    if with_json:
        declare("/note", "Note", "jsonschema", "json")
        messages.append(message_record("/note", START, b"{}"))
    magic, content = b"\x89MCAP0\r\n", b"".join([*channels.values(), *messages])
    head, size = magic + record(1, text(profile), text("")), struct.pack("<Q", len(content))
    span = struct.pack("<QQ", START, 2**62)
    chunk = record(6, span, size, struct.pack("<I", zlib.crc32(content)), text(""), size, content)
    body = head + chunk + record(15, bytes(4))
    index = record(8, span, struct.pack("<QQIQ", len(head), len(chunk), 0, 0), text(""), size, size)
    footer = record(2, struct.pack("<QQI", len(body), 0, 0))
    path.write_bytes(b"".join([body, *channels.values(), index, footer, magic]))
    return path


def camera_info(topic: str, time: int, size: tuple[int, int], focal: float, frame_id: str = "lens") -> Entry:
    """Of a pinhole camera that looks through the image's middle."""
    matrix = np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])
    roi = dict.fromkeys(("x_offset", "y_offset", "width", "height"), 0)
    info = MESSAGES.make(
        CAMERA_INFO,
        header=MESSAGES.header(time, frame_id),
        width=size[0],
        height=size[1],
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.c_[matrix, np.zeros(3)].ravel(),
        binning_x=0,
        binning_y=0,
        roi=MESSAGES.make("sensor_msgs/msg/RegionOfInterest", **roi, do_rectify=False),
    )
    return topic, time, info


def depth_image(topic: str, time: int, metres: Array, frame_id: str = "lens") -> Entry:
    """In millimetres, as most depth cameras send it."""
    millimetres = np.rint(np.nan_to_num(metres) * 1000).astype("<u2")
    message = MESSAGES.image(MESSAGES.header(time, frame_id), millimetres.view(np.uint8))
    message.width, message.encoding = metres.shape[1], "16UC1"
    return topic, time, message


def write_video(path: Path, images: Iterable[Array], rate: float = 10) -> Path:
    writer = cv2.VideoWriter()
    for image in images:
        if not writer.isOpened():
            codec = cv2.VideoWriter.fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v"))
            writer.open(str(path), cv2.CAP_FFMPEG, codec, rate, image.shape[1::-1])
        writer.write(image)
    writer.release()
    return path
