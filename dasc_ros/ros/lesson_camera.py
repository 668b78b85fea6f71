"""The camera of `dasc teach`: its frames, with calibration and depth where there are any."""

import time
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node, NodeNameNonExistentError

from dasc_ros.errors import DataError, ImageError
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.io.encodings import decode_frame
from dasc_ros.records import Array
from dasc_ros.ros.depth_inputs import DepthInputs
from dasc_ros.ros.diagnostics import status_name
from dasc_ros.ros.inputs import IMAGE_TYPES, Arrival, Input
from dasc_ros.ros.parameters import Parameters
from dasc_ros.ros.session import POLL_SECONDS, every, resolve, wait_until
from dasc_ros.ros.silence import explain_silence

_PATIENCE_SECONDS = 10.0  # for the node or a frame: on a busy machine, discovery alone takes seconds


class Topics(NamedTuple):
    image: str | None = None
    depth: str | None = None
    camera_info: str | None = None


class Shot(NamedTuple):
    image: Array
    camera: Intrinsics | None = None
    depth: Array | None = None
    problem: str = ""  # why it has no depth, although some is published or was asked for


def shots(helper: Node, given: Topics, node: str = "dasc") -> Iterator[Shot]:
    """Without an image topic, those that are not `given` are the running node's."""
    usual = Topics() if given.image else _topics_of(helper, node)
    image_topic = given.image or usual.image or "image"
    newest: deque[Any] = deque(maxlen=1)
    camera = Input(helper, "image", newest.append, image_topic.removesuffix("/compressed"))
    depth_topic = (given.depth or usual.depth or "depth").removesuffix("/compressedDepth")
    beside = f"{camera.topic.rpartition('/')[0]}/camera_info"
    inputs = DepthInputs(helper, camera, depth_topic, given.camera_info or usual.camera_info or beside)

    def follow_publishers() -> None:
        camera.follow("compressed" if image_topic.endswith("/compressed") else "auto")
        inputs.follow_publishers(Parameters(depth_transport="auto"))

    every(POLL_SECONDS, helper, follow_publishers)
    while True:
        frame, image = _next_frame(helper, camera, newest)
        yield _with_depth(frame, image, inputs) if given.depth or inputs.depth.publishers() else Shot(image)


def _topics_of(helper: Node, node: str) -> Topics:
    """The node reports its camera as its hardware, and the graph tells what else it listens to."""
    name = resolve(helper, node)
    cameras: list[str] = []

    def note(report: DiagnosticArray) -> None:
        cameras.extend(status.hardware_id for status in report.status if status.name == status_name(name))

    helper.create_subscription(DiagnosticArray, "/diagnostics", note, 10)
    if not wait_until(lambda: cameras, _PATIENCE_SECONDS):
        return Topics()
    namespace, _, short_name = name.rpartition("/")
    try:
        heard = helper.get_subscriber_names_and_types_by_node(short_name, namespace or "/")
    except NodeNameNonExistentError:
        heard = []
    others = [(topic, kind) for topic, (kind, *_) in heard if topic.removesuffix("/compressed") != cameras[0]]
    depth = next((topic for topic, kind in others if kind in IMAGE_TYPES), None)
    info = next((topic for topic, kind in others if kind == "sensor_msgs/msg/CameraInfo"), None)
    return Topics(cameras[0], depth, info)


def _next_frame(helper: Node, camera: Input, newest: deque[Any]) -> tuple[Arrival, Array]:
    deadline, problem = time.monotonic() + _PATIENCE_SECONDS, ""
    while time.monotonic() < deadline:
        if wait_until(lambda: newest, POLL_SECONDS):
            frame = Arrival(newest.pop(), time.monotonic())
            try:
                return frame, decode_frame(frame.message)
            except ImageError as error:
                problem = f"cannot use the frames on {camera.topic}: {error}"
    raise DataError(problem or explain_silence(helper, camera, "choose another with --topic"))


def _with_depth(frame: Arrival, image: Array, inputs: DepthInputs) -> Shot:
    size = (image.shape[1], image.shape[0])
    inputs.wait_for(frame, is_hurried=lambda: True)
    try:
        return Shot(image, inputs.camera_of(frame, size), inputs.depth_of(frame, size))
    except DataError as error:
        return Shot(image, problem=str(error))
