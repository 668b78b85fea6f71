"""`dasc play`: publishes a bag's camera topics once something listens, so that no frame is lost."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from rclpy.duration import Duration
from rclpy.node import Node

from dasc_ros.errors import SettingsError
from dasc_ros.io.bags import Bag, Record, writing_bag
from dasc_ros.io.bags.types import DETECTIONS
from dasc_ros.io.camera_topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from dasc_ros.io.messages import NANOSECONDS
from dasc_ros.ros.listener import Listener
from dasc_ros.ros.session import helper_node, resolve, wait_until
from dasc_ros.ros.spatial_messages import message_class

_SETTLE_SECONDS = 0.3  # for the far side of a new connection, and for the last frame's other outputs
_DISCOVERY_SECONDS = 3.0
_DELIVERY = Duration(seconds=5)


@dataclass
class Playback:
    frames: int = 0
    answered: int | None = None  # None unless the node's answers were followed


def play(
    bag: Path,
    *,
    topic: str | None = None,
    rate: float = 1.0,
    loop: bool = False,
    wait: bool = True,
    record: Path | None = None,
    node: str = "dasc",
    ros_args: Sequence[str] = (),
    say: Callable[[str], None],
) -> Playback:
    """`rate` multiplies the bag's speed; at 0, each frame waits for the node's answer to the last.

    `record` is a new bag for the node's outputs, the frames and any labels. Ctrl-C ends playback early.
    """
    if not rate >= 0:
        raise SettingsError(f"the rate must be 0 or more, not {rate}")
    follows_node = record is not None or rate == 0
    with ExitStack() as stack:
        source = stack.enter_context(Bag(bag))
        writer = stack.enter_context(writing_bag(record)) if record else None
        helper = stack.enter_context(helper_node("dasc_play", ros_args))
        cameras = _camera_topics(helper, source, topic, only_one=follows_node)
        listener = Listener(helper, node, writer) if follows_node else None
        player = _Player(helper, source, cameras, listener, labels=_labels(source, resolve(helper, node)))
        with suppress(KeyboardInterrupt):
            if wait:
                player.wait_for_subscriber(say)
            player.play(rate)
            while loop:
                player.play(rate)
            player.finish()
    source.damage.check()
    return Playback(player.frames, listener.answered if listener else None)


def _camera_topics(helper: Node, source: Bag, topic: str | None, *, only_one: bool) -> dict[str, str]:
    """The cameras to play, each with the topic to publish it on. Remapping `image` renames the camera."""
    renamed = helper.resolve_topic_name("image")
    if renamed != helper.resolve_topic_name("image", only_expand=True):
        camera = source.camera(topic)
        return {camera: renamed if source.topics[camera].type == IMAGE else f"{renamed}/compressed"}
    several = [] if topic or only_one else source.cameras()
    return {camera: camera for camera in several or [source.camera(topic)]}


def _labels(source: Bag, node: str) -> list[str]:
    """Ground truth, as opposed to what an earlier run of the node found."""
    boxes = (name for name, topic in source.topics.items() if topic.type == DETECTIONS)
    return [name for name in boxes if not name.startswith(f"{node}/")]


class _Player:
    def __init__(
        self, helper: Node, source: Bag, cameras: dict[str, str], listener: Listener | None, labels: list[str]
    ) -> None:
        self.frames = 0
        self._source, self._cameras, self._listener = source, cameras, listener
        self._labels = labels if listener else []
        self._publishers = {
            name: helper.create_publisher(
                message_class(topic.type), resolve(helper, cameras.get(name, name)), 10
            )
            for name, topic in source.topics.items()
            if name in cameras
            or topic.type == CAMERA_INFO
            or (topic.type in (IMAGE, COMPRESSED_IMAGE) and source.is_depth(name))
        }

    def wait_for_subscriber(self, say: Callable[[str], None]) -> None:
        cameras = [self._publishers[name] for name in self._cameras]
        say(f"Waiting for a subscriber on {' or '.join(camera.topic_name for camera in cameras)}")
        wait_until(lambda: any(camera.get_subscription_count() for camera in cameras), math.inf)
        if self._listener and not self._listener.connected.wait(_DISCOVERY_SECONDS):
            say("Waiting for the node's outputs; if it has another name, give it with --node")
            self._listener.connected.wait()
        time.sleep(_SETTLE_SECONDS)

    def play(self, rate: float) -> None:
        for record in _paced(self._source.records([*self._publishers, *self._labels]), rate):
            is_frame = record.topic in self._cameras
            if is_frame and self._listener:
                if not rate:
                    self._listener.wait_for_answer()
                self._listener.expect_answer(record)
            sent = record._replace(time=time.time_ns())
            if record.topic in self._publishers:
                self._publishers[record.topic].publish(bytes(record.data))
            if self._listener and (is_frame or record.topic in self._labels):
                self._listener.record(sent)
            self.frames += is_frame

    def finish(self) -> None:
        if self._listener:
            self._listener.wait_for_answer()
            time.sleep(_SETTLE_SECONDS)
        else:
            for publisher in self._publishers.values():
                publisher.wait_for_all_acked(_DELIVERY)


def _paced(records: Iterator[Record], rate: float) -> Iterator[Record]:
    start = None
    for record in records:
        if rate:
            due = record.time / NANOSECONDS / rate
            start = time.monotonic() - due if start is None else start
            time.sleep(max(0.0, start + due - time.monotonic()))
        yield record
