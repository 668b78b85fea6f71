"""rclpy messages: those that bags share, and those that only the node sends."""

from __future__ import annotations

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import (
    Point,
    Pose,
    PoseWithCovariance,
    Quaternion,
    Transform,
    TransformStamped,
    Vector3,
)
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from dasc_ros.detection.depth import Position3D
from dasc_ros.geometry.planes import depth_noise
from dasc_ros.geometry.rigid import pose_of
from dasc_ros.io.drawing import colour_of
from dasc_ros.io.messages import Messages
from dasc_ros.records import Array, Detection, OrientedBox

_TEXT_HEIGHT = 0.03  # metres
_AXIS_WIDTH = 0.004
_MARKER_LIFETIME = Duration(sec=2)  # so that boxes do not outlive the camera
_UNKNOWN_TURN = np.pi**2 / 3  # the variance of an angle that may be anything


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


@dataclass(frozen=True, eq=False)
class Placed:
    """A detection in the camera's optical frame."""

    detection: Detection
    track_id: int | None
    pose: Array
    covariance: Array
    box: OrientedBox

    @classmethod
    def of(cls, detection: Detection, position: Position3D | None, track_id: int | None) -> Placed | None:
        """By its 3D model, or else by depth: on its surface, along its box's axes, which are not its own."""
        if detection.pose is not None:
            assert detection.covariance is not None and detection.box3d
            return cls(detection, track_id, detection.pose, detection.covariance, detection.box3d)
        if not position:
            return None
        pose = pose_of(position.box.pose[:3, :3], position.centre)
        variances = np.repeat([depth_noise(pose[2, 3]) ** 2, _UNKNOWN_TURN], 3)
        return cls(detection, track_id, pose, np.diag(variances), position.box)


def detections_3d(header: Header, placed: Sequence[Placed]) -> Detection3DArray:
    message = Detection3DArray(header=header)
    for each in placed:
        result = ObjectHypothesisWithPose(
            hypothesis=MESSAGES.hypothesis(each.detection.label, each.detection.score),
            pose=PoseWithCovariance(pose=_pose(each.pose), covariance=each.covariance.astype(float).ravel()),
        )
        box = BoundingBox3D(center=_pose(each.box.pose), size=_xyz(Vector3, each.box.size))
        track = "" if each.track_id is None else str(each.track_id)
        message.detections.append(Detection3D(header=header, results=[result], bbox=box, id=track))
    return message


def transforms(header: Header, placed: Sequence[Placed], node_name: str) -> TFMessage:
    """A frame for each object that has a track, as in `left/dasc/sugar_box_3`."""
    message = TFMessage()
    for each in placed:
        if each.track_id is not None:
            label = re.sub(r"[\s/]+", "_", each.detection.label)
            name = f"{node_name.lstrip('/')}/{label}_{each.track_id}"
            transform = Transform(translation=_xyz(Vector3, each.pose[:3, 3]), rotation=_rotation(each.pose))
            message.transforms.append(
                TransformStamped(header=header, child_frame_id=name, transform=transform)
            )
    return message


def markers(header: Header, placed: Sequence[Placed], classes: tuple[str, ...]) -> MarkerArray:
    """A box, axes and a caption for each object, after an order to clear the last frame's."""
    drawn = [Marker(header=header, action=Marker.DELETEALL)]
    for index, each in enumerate(placed):
        for marker in (_box(each, classes), _axes(each), _caption(each)):
            marker.header, marker.id, marker.lifetime = header, index, _MARKER_LIFETIME
            drawn.append(marker)
    return MarkerArray(markers=drawn)


def _box(placed: Placed, classes: tuple[str, ...]) -> Marker:
    blue, green, red = (value / 255 for value in colour_of(placed.detection.label, classes))
    return Marker(
        ns="boxes",
        type=Marker.CUBE,
        pose=_pose(placed.box.pose),
        scale=_xyz(Vector3, np.maximum(placed.box.size, 0.005)),  # RViz refuses a flat cube
        color=ColorRGBA(r=red, g=green, b=blue, a=0.5),
    )


def _axes(placed: Placed) -> Marker:
    """x in red, y in green and z in blue, long enough to stand out of the box."""
    axes = Marker(ns="axes", type=Marker.LINE_LIST, pose=_pose(placed.pose), scale=Vector3(x=_AXIS_WIDTH))
    axes.color.a = 1.0
    for direction in np.eye(3):
        red, green, blue = direction.tolist()
        axes.points += [Point(), _xyz(Point, 0.7 * placed.box.size.max() * direction)]
        axes.colors += [ColorRGBA(r=red, g=green, b=blue, a=1.0)] * 2
    return axes


def _caption(placed: Placed) -> Marker:
    half_height = np.abs(placed.box.pose[1, :3]) @ placed.box.size / 2
    return Marker(
        ns="captions",
        type=Marker.TEXT_VIEW_FACING,
        text=f"{placed.detection.label} {placed.detection.score:.2f}",
        pose=_pose(pose_of(np.eye(3), placed.box.pose[:3, 3] - (0, half_height + _TEXT_HEIGHT, 0))),
        scale=Vector3(x=_TEXT_HEIGHT / 3, y=_TEXT_HEIGHT, z=_TEXT_HEIGHT),  # RViz takes x for a space
        color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
    )


def _pose(matrix: Array) -> Pose:
    return Pose(position=_xyz(Point, matrix[:3, 3]), orientation=_rotation(matrix))


def _rotation(pose: Array) -> Quaternion:
    x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return Quaternion(x=x, y=y, z=z, w=w)


def _xyz(kind: Any, values: ArrayLike) -> Any:
    x, y, z = np.asarray(values, float).tolist()
    return kind(x=x, y=y, z=z)
