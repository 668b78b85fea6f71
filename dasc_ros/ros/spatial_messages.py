"""rclpy messages: those that bags share, and those that only the node sends."""

from array import array
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, PoseWithCovariance, Quaternion, Vector3
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from dasc_ros.detection.depth import Position3D
from dasc_ros.io.drawing import colour_of
from dasc_ros.io.messages import NANOSECONDS, Messages
from dasc_ros.records import Detection

Located = Sequence[tuple[Detection, Position3D]]

_TEXT_HEIGHT = 0.03  # metres
_MARKER_LIFETIME = Duration(sec=2)  # so that boxes do not outlive the camera


@cache
def message_class(type_name: str) -> Any:
    module, _, name = type_name.replace("/", ".").rpartition(".")
    return getattr(import_module(module), name)


def _make(type_name: str, **fields: Any) -> Any:
    if isinstance(fields.get("data"), np.ndarray):  # rclpy would check any other sequence byte by byte
        pixels, fields["data"] = fields["data"], array("B")
        fields["data"].frombytes(pixels)
    return message_class(type_name)(**fields)


MESSAGES = Messages(_make)


def seconds(header: Header) -> float:
    return header.stamp.sec + header.stamp.nanosec / NANOSECONDS


def detections_3d(header: Header, located: Located) -> Detection3DArray:
    message = Detection3DArray(header=header)
    for detection, position in located:
        pose = _pose(*position.centre)
        hypothesis = MESSAGES.hypothesis(detection.label, detection.score)
        result = ObjectHypothesisWithPose(hypothesis=hypothesis, pose=PoseWithCovariance(pose=pose))
        box = BoundingBox3D(center=pose, size=_vector(*position.size))
        message.detections.append(Detection3D(header=header, results=[result], bbox=box))
    return message


def markers(header: Header, located: Located, classes: tuple[str, ...]) -> MarkerArray:
    """A box and a caption for each object, after an order to clear the last frame's."""
    drawn = [Marker(header=header, action=Marker.DELETEALL)]
    for index, (detection, position) in enumerate(located):
        blue, green, red = (value / 255 for value in colour_of(detection.label, classes))
        (x, y, z), height = position.centre, position.size[1]
        box = Marker(
            ns="boxes",
            type=Marker.CUBE,
            pose=_pose(x, y, z),
            scale=_vector(*np.maximum(position.size, 0.005)),  # RViz refuses a flat cube
            color=ColorRGBA(r=red, g=green, b=blue, a=0.5),
        )
        caption = Marker(
            ns="captions",
            type=Marker.TEXT_VIEW_FACING,
            text=f"{detection.label} {detection.score:.2f}",
            pose=_pose(x, y - height / 2 - _TEXT_HEIGHT, z),
            scale=_vector(_TEXT_HEIGHT / 3, _TEXT_HEIGHT, _TEXT_HEIGHT),  # RViz takes x for a space
            color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
        )
        for marker in (box, caption):
            marker.header, marker.id, marker.lifetime = header, index, _MARKER_LIFETIME
            drawn.append(marker)
    return MarkerArray(markers=drawn)


def _pose(x: float, y: float, z: float) -> Pose:
    return Pose(position=Point(x=float(x), y=float(y), z=float(z)), orientation=Quaternion(w=1.0))


def _vector(x: float, y: float, z: float) -> Vector3:
    return Vector3(x=float(x), y=float(y), z=float(z))
