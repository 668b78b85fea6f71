"""Pairs each frame's detections with its depth, on a thread of its own: late depth delays only 3D."""

import threading
import time
from collections import deque
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from dasc_ros.detection.depth import locate
from dasc_ros.errors import DataError
from dasc_ros.geometry.cameras import Intrinsics, check_same_frame, is_rectified
from dasc_ros.io.encodings import decode_depth
from dasc_ros.records import Array, Result
from dasc_ros.ros.inputs import SILENT_SECONDS, Input
from dasc_ros.ros.parameters import Parameters
from dasc_ros.ros.publishers import Outputs
from dasc_ros.ros.silence import explain_silence
from dasc_ros.ros.spatial_messages import seconds
from dasc_ros.ros.topics import SPATIAL
from dasc_ros.ros.worker import Worker

_KEPT_DEPTHS = 15  # half a second of a 30 Hz camera
_PATIENCE_SECONDS = 0.25  # for a depth image that is on its way, and again while no newer frame waits
_SAME_MOMENT_SECONDS = 0.005


class Locator:
    def __init__(self, node: Node, outputs: Outputs, camera: Input) -> None:
        self._node, self._outputs, self._camera = node, outputs, camera
        self._depths: deque[tuple[Any, float]] = deque(maxlen=_KEPT_DEPTHS)  # with their arrival
        self._info: CameraInfo | None = None
        self._arrived = threading.Condition()
        self._parameters = Parameters()
        self._last_success = 0.0
        self._worker = Worker(self._locate)
        self._depth_input = Input(node, "depth", self._keep_depth)
        self._info_input = Input(node, "camera_info", self._keep_info)

    def follow_publishers(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._depth_input.follow(parameters.depth_transport, parameters.input_reliability)
        self._info_input.follow(reliability=parameters.input_reliability)

    def offer(self, header: Header, image: Array, result: Result) -> None:
        self._worker.put((header, (image.shape[1], image.shape[0]), result))

    def close(self) -> None:
        self._depth_input.close()
        self._info_input.close()
        self._worker.close()

    def problems(self) -> dict[str, str]:
        failed = self._worker.failed_lately()
        if not self._outputs.heard() & SPATIAL or time.monotonic() - self._last_success < SILENT_SECONDS:
            return {}
        if self._depth_input.silent:
            return {"3D": f"no 3D output: {explain_silence(self._node, self._depth_input)}"}
        if self._info is None and self._info_input.silent:
            return {"3D": f"no 3D output: {explain_silence(self._node, self._info_input)}"}
        return {"3D": f"no 3D output: {self._worker.last_error}"} if failed else {}

    def _keep_depth(self, message: Any) -> None:
        with self._arrived:
            self._depths.append((message, time.monotonic()))
            self._arrived.notify()

    def _keep_info(self, message: CameraInfo) -> None:
        with self._arrived:
            self._info = message
            self._arrived.notify()

    def _locate(self, frame: tuple[Header, tuple[int, int], Result], offered: float) -> None:
        header, size, result = frame
        depth, info = self._wait_for_depth(seconds(header), offered)
        if self._parameters.check_frame_ids:
            check_same_frame("the depth", depth.header.frame_id, header.frame_id)
            check_same_frame("camera_info", info.header.frame_id, header.frame_id)
        geometry = self._parameters.image_geometry
        rectified = is_rectified(self._camera.topic) if geometry == "auto" else geometry == "rectified"
        intrinsics = Intrinsics.from_camera_info(info, rectified)
        positions = locate(result, decode_depth(depth), intrinsics, size)
        pairs = zip(result.detections, positions, strict=True)
        self._outputs.publish_positions(header, [(found, place) for found, place in pairs if place])
        self._last_success = time.monotonic()

    def _wait_for_depth(self, stamp: float, offered: float) -> tuple[Any, CameraInfo]:
        def is_complete() -> bool:
            newest = seconds(self._depths[-1][0].header) if self._depths else -1.0
            return bool(self._info) and stamp - _SAME_MOMENT_SECONDS <= newest

        with self._arrived:
            while not self._arrived.wait_for(is_complete, _PATIENCE_SECONDS):
                if self._worker.should_move_on() or time.monotonic() - offered > SILENT_SECONDS:
                    break
            # Where stamps are zero or repeat, only the arrival tells an old image from a new one.
            fresh = [depth for depth, arrived in reversed(self._depths) if offered - arrived < SILENT_SECONDS]
        if not (fresh and self._info):
            raise DataError(f"waiting for {(self._info_input if fresh else self._depth_input).topic}")
        nearest = min(fresh, key=lambda depth: abs(seconds(depth.header) - stamp))
        tolerance = self._parameters.depth_tolerance
        if abs(seconds(nearest.header) - stamp) > tolerance:
            raise DataError(f"no depth is stamped within depth_tolerance ({tolerance} s) of the image")
        return nearest, self._info
