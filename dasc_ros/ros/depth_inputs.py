"""Finds the calibration and the depth image that belong to a frame."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from dasc_ros.errors import DataError
from dasc_ros.geometry.cameras import Intrinsics, Size, check_depth, check_same_frame, is_rectified
from dasc_ros.io.encodings import decode_depth
from dasc_ros.records import Array
from dasc_ros.ros.inputs import SILENT_SECONDS, Arrival, Input
from dasc_ros.ros.parameters import Parameters

_KEPT_DEPTHS = 15  # half a second of a 30 Hz camera
_PATIENCE_SECONDS = 0.25  # for a depth image that is on its way, and again while no newer frame waits
_SAME_MOMENT_SECONDS = 0.005


class DepthInputs:
    def __init__(self, node: Node, camera: Input, depth_topic: str = "", info_topic: str = "") -> None:
        self._camera = camera
        self._parameters = Parameters()
        self._depths: deque[Arrival] = deque()
        self._spared: list[Arrival] = []  # the best for the newest frame, which ~/detect may ask for later
        self._arrived = threading.Condition()
        self.depth = Input(node, "depth", self._keep_depth, depth_topic)
        self.info = Input(node, "camera_info", self._on_info, info_topic)

    def follow_publishers(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self.depth.follow(parameters.depth_transport, parameters.input_reliability)
        self.info.follow(reliability=parameters.input_reliability)

    def close(self) -> None:
        self.depth.close()
        self.info.close()

    def wait_for(self, frame: Arrival, is_hurried: Callable[[], bool]) -> None:
        """Until all that has a publisher has caught up with the frame."""
        expects_info, expects_depth = bool(self.info.publishers()), bool(self.depth.publishers())

        def is_complete() -> bool:
            has_depth = bool(self._depths) and frame.stamp - _SAME_MOMENT_SECONDS <= self._depths[-1].stamp
            return (bool(self.info.newest) or not expects_info) and (has_depth or not expects_depth)

        with self._arrived:
            while not self._arrived.wait_for(is_complete, _PATIENCE_SECONDS):
                if is_hurried() or time.monotonic() - frame.time > SILENT_SECONDS:
                    break

    def camera_of(self, frame: Arrival, size: Size) -> Intrinsics:
        info, geometry = self.info.newest, self._parameters.image_geometry
        if not info:
            raise DataError(f"waiting for {self.info.topic}")
        self._check_frame_id("camera_info", info.message, frame)
        rectified = is_rectified(self._camera.topic) if geometry == "auto" else geometry == "rectified"
        return Intrinsics.for_image(Intrinsics.from_camera_info(info.message, rectified), size)

    def depth_of(self, frame: Arrival, size: Size) -> Array:
        with self._arrived:
            nearest = _nearest([*self._spared, *self._depths], frame)
        if not nearest:
            raise DataError(f"waiting for {self.depth.topic}")
        tolerance = self._parameters.depth_tolerance
        if abs(nearest.stamp - frame.stamp) > tolerance:
            raise DataError(f"no depth is stamped within depth_tolerance ({tolerance} s) of the image")
        self._check_frame_id("the depth", nearest.message, frame)
        depth = decode_depth(nearest.message)
        check_depth(depth, size)
        return depth

    def _check_frame_id(self, what: str, message: Any, frame: Arrival) -> None:
        if self._parameters.check_frame_ids:
            check_same_frame(what, message.header.frame_id, frame.message.header.frame_id)

    def _keep_depth(self, message: Any) -> None:
        with self._arrived:
            self._depths.append(Arrival(message, time.monotonic()))
            if len(self._depths) > _KEPT_DEPTHS:
                oldest, frame = self._depths.popleft(), self._camera.newest
                best = _nearest([*self._spared, oldest], frame) if frame else None
                self._spared = [best] if best else []
            self._arrived.notify_all()

    def _on_info(self, _message: Any) -> None:
        with self._arrived:
            self._arrived.notify_all()


def _nearest(depths: list[Arrival], frame: Arrival) -> Arrival | None:
    """Where stamps are zero or repeat, only the arrival tells an old image from a new one."""
    fresh = [depth for depth in depths if frame.time - depth.time < SILENT_SECONDS]
    return min(
        fresh, key=lambda depth: (abs(depth.stamp - frame.stamp), abs(depth.time - frame.time)), default=None
    )
