"""Subscriptions that adapt to their publishers."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from dasc_ros.io.messages import NANOSECONDS, stamp_of
from dasc_ros.ros.session import resolve

IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}
SILENT_SECONDS = 2.5

_TRANSPORTS = {"image": ("raw", "compressed"), "depth": ("raw", "compressedDepth"), "camera_info": ("raw",)}
_QUEUE = 3  # drained at once; more than 1 so that skipped frames are counted, not lost inside DDS


class Arrival(NamedTuple):
    message: Any
    time: float  # by time.monotonic()

    @property
    def stamp(self) -> float:
        return stamp_of(self.message) / NANOSECONDS


class Input:
    """One subscribed topic. Call `follow` often: publishers come late, restart and change their QoS."""

    def __init__(self, node: Node, role: str, receive: Callable[[Any], None], topic: str = "") -> None:
        """`role` is `image`, `depth` or `camera_info`, and is also the topic unless one is given."""
        self._node, self._receive = node, receive
        self._raw_kind = CameraInfo if role == "camera_info" else Image
        self._subscription: Subscription | None = None
        self._wanted: tuple[Any, ...] = ()
        self._last_heard = time.monotonic()
        self._last_loss = -math.inf
        self.newest: Arrival | None = None
        self.lost = 0  # messages that were sent, but that DDS did not deliver
        self.role, self.kind = role, self._raw_kind
        self._base_topic = self.topic = resolve(node, topic or role)

    def follow(self, transport: str = "raw", reliability: str = "auto") -> None:
        if transport == "auto":
            transport = self.offered_transport() or "raw"
        self.kind = self._raw_kind if transport == "raw" else CompressedImage
        self.topic = self.topic_for(transport)
        qos = self._fitting_qos(reliability)
        wanted = (self.topic, qos.reliability, qos.durability)
        if wanted != self._wanted:
            self.close()
            # No default callbacks: rclpy's warning about a mismatch would be out of date a moment later.
            events = SubscriptionEventCallbacks(message_lost=self._on_loss, use_default_callbacks=False)
            self._subscription = self._node.create_subscription(
                self.kind, self.topic, self._on_message, qos, event_callbacks=events
            )
            self._wanted = wanted

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription, self._wanted = None, ()

    def topic_for(self, transport: str) -> str:
        return self._base_topic if transport == "raw" else f"{self._base_topic}/{transport}"

    def offered_transport(self) -> str | None:
        """The first that has a publisher."""
        offered = (
            each for each in _TRANSPORTS[self.role] if self._node.count_publishers(self.topic_for(each))
        )
        return next(offered, None)

    def publishers(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(self.topic)

    @property
    def reliable(self) -> bool:
        return ReliabilityPolicy.RELIABLE in self._wanted[1:2]

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._last_heard > SILENT_SECONDS

    @property
    def losing(self) -> bool:
        return time.monotonic() - self._last_loss < SILENT_SECONDS

    def _fitting_qos(self, reliability: str) -> QoSProfile:
        """Reliable where it can be: best effort connects to any publisher, but loses large frames."""
        offers = [publisher.qos_profile for publisher in self.publishers()]
        qos = QoSProfile(depth=_QUEUE)
        if reliability == "best_effort" or (reliability == "auto" and any(map(is_best_effort, offers))):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        latched = offers and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        if latched and self.kind is CameraInfo:  # some drivers send it only once
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return qos

    def _on_message(self, message: Any) -> None:
        self._last_heard = time.monotonic()
        self.newest = Arrival(message, self._last_heard)
        self._receive(message)

    def _on_loss(self, event: Any) -> None:
        self._last_loss = time.monotonic()
        self.lost += event.total_count_change


def is_best_effort(qos: QoSProfile) -> bool:
    return qos.reliability == ReliabilityPolicy.BEST_EFFORT
