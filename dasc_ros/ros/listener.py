"""Follows the node's answers during playback, and can record them."""

import threading
import time
from functools import partial

from rclpy.node import Node

from dasc_ros.io.bags import BagWriter, Record
from dasc_ros.ros.session import resolve, wait_until
from dasc_ros.ros.topics import ANNOUNCED, LATCHED, PER_FRAME

_RECORDED = ("detections", "features", "classification", "tracks")
_ANSWER_SECONDS = 5.0  # a broken frame gets none
_STAMP = slice(4, 12)  # of a serialised message that starts with a header


class Listener:
    def __init__(self, helper: Node, node: str, writer: BagWriter | None) -> None:
        self.answered = 0
        self.connected = threading.Event()
        self._writer = writer
        self._writing = threading.Lock()
        self._awaited: bytes | None = None
        for name in (*(_RECORDED if writer else ["detections"]), *ANNOUNCED):
            kind, topic = (PER_FRAME | ANNOUNCED)[name], resolve(helper, f"{node}/{name}")
            type_name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
            receive = partial(self._receive, name, topic, type_name)
            helper.create_subscription(kind, topic, receive, LATCHED if name in ANNOUNCED else 100, raw=True)

    def expect_answer(self, frame: Record) -> None:
        self._awaited = frame.data[_STAMP]

    def wait_for_answer(self) -> None:
        wait_until(lambda: self._awaited is None, _ANSWER_SECONDS)

    def record(self, record: Record) -> None:
        with self._writing:
            if self._writer:
                self._writer.write_serialised(*record)

    def _receive(self, name: str, topic: str, type_name: str, data: bytes) -> None:
        self.record(Record(topic, type_name, time.time_ns(), data))
        if name == "label_info":
            self.connected.set()
        elif name == "detections":
            self.answered += 1
            if data[_STAMP] == self._awaited:
                self._awaited = None
