"""Places each frame's detections in space, on a thread of its own: late depth delays only 3D."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from rclpy.node import Node

from dasc_ros.detection.depth import Position3D, locate
from dasc_ros.errors import DataError
from dasc_ros.geometry.cameras import Intrinsics, Size
from dasc_ros.pose.steadiness import SteadyPoses
from dasc_ros.recognizer import Recognizer
from dasc_ros.records import Array, Result
from dasc_ros.ros.depth_inputs import DepthInputs
from dasc_ros.ros.inputs import SILENT_SECONDS, Arrival, Input
from dasc_ros.ros.publishers import Outputs
from dasc_ros.ros.silence import explain_loss, explain_silence
from dasc_ros.ros.spatial_messages import Placed
from dasc_ros.ros.topics import POSED, SPATIAL
from dasc_ros.ros.worker import Worker


@dataclass(frozen=True)
class Recognition:
    """A frame, and what was found in it."""

    frame: Arrival
    image: Array
    recognizer: Recognizer
    result: Result
    track_ids: Sequence[int | None] = ()  # one for each detection

    @property
    def size(self) -> Size:
        return self.image.shape[1], self.image.shape[0]

    def with_poses(self, camera: Intrinsics, depth: Array | None) -> Result:
        return self.recognizer.with_poses(self.result, self.image, camera, depth)


class Locator:
    def __init__(self, node: Node, outputs: Outputs, camera: Input) -> None:
        self._node, self._outputs = node, outputs
        self._last_success = 0.0
        self._steady = SteadyPoses()
        self._worker = Worker(self._answer)
        self.inputs = DepthInputs(node, camera)

    def offer(self, recognition: Recognition) -> None:
        self._worker.put(recognition)

    def close(self) -> None:
        self.inputs.close()
        self._worker.close()

    def placed(self, recognition: Recognition) -> Result:
        """The result with whatever poses and boxes the inputs allow. It logs why an input is of no use."""
        frame, size, result = recognition.frame, recognition.size, recognition.result
        self.inputs.wait_for(frame, is_hurried=lambda: False)
        camera = depth = None
        try:
            camera = self.inputs.camera_of(frame, size)
            depth = self.inputs.depth_of(frame, size)
        except DataError as error:
            if self.inputs.depth.publishers() or (not camera and self.inputs.info.publishers()):
                self._node.get_logger().warning(f"~/detect answers without depth: {error}")
        return recognition.recognizer.placed(result, recognition.image, camera, depth) if camera else result

    def problems(self, has_shapes: bool) -> dict[str, str]:
        failed, depth, info = self._worker.failed_lately(), self.inputs.depth, self.inputs.info
        if not self._outputs.heard() & SPATIAL:
            return {}
        if time.monotonic() - self._last_success < SILENT_SECONDS:
            return {"3D": explain_loss(depth)} if depth.losing else {}
        effect = "no or incomplete 3D output" if has_shapes else "no 3D output"
        if depth.silent and self._needs_depth(has_shapes):
            return {"3D": f"{effect}: {explain_silence(self._node, depth)}"}
        if not info.newest and info.silent:
            return {"3D": f"no 3D output: {explain_silence(self._node, info)}"}
        return {"3D": f"{effect}: {self._worker.last_error}"} if failed else {}

    def _needs_depth(self, has_shapes: bool) -> bool:
        """Whether its lack is a fault. A model with 3D shapes may well be used with a plain camera."""
        return not has_shapes or "objects" in self._outputs.heard() or bool(self.inputs.depth.publishers())

    def _answer(self, recognition: Recognition, _offered: float) -> None:
        frame, has_shapes = recognition.frame, bool(recognition.recognizer.model.shapes)
        self.inputs.wait_for(frame, self._worker.should_move_on)
        camera = self.inputs.camera_of(frame, recognition.size)
        try:
            depth = self.inputs.depth_of(frame, recognition.size)
        except DataError:
            if has_shapes:
                self._publish(recognition, camera, None)
            if self._needs_depth(has_shapes):
                raise
        else:
            self._publish(recognition, camera, depth)
        self._last_success = time.monotonic()

    def _publish(self, recognition: Recognition, camera: Intrinsics, depth: Array | None) -> None:
        heard, header = self._outputs.heard(), recognition.frame.message.header
        result = recognition.with_poses(camera, depth) if heard & POSED else recognition.result
        positions: list[Position3D | None] = [None] * len(result.detections)
        if depth is not None:
            positions = locate(result, depth, camera, recognition.size, also_posed="objects" in heard)
            if "objects" in heard:
                self._outputs.publish_objects(header, positions)
        placed, shapes = [], recognition.recognizer.model.shapes
        for found, position, track_id in zip(
            result.detections, positions, recognition.track_ids, strict=True
        ):
            steady = self._steady.follow(found, track_id, shapes.get(found.label))
            if place := Placed.of(steady, position, track_id):
                placed.append(place)
        self._outputs.publish_poses(heard, header, placed)
