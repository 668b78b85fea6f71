"""The node's publishers. A message is built only for a topic that has a listener."""

from collections.abc import Sequence

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import VisionInfo

from dasc_ros.detection.depth import Position3D
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.io.drawing import annotate
from dasc_ros.model import Model
from dasc_ros.model.migrations import FORMAT_VERSION
from dasc_ros.records import Array, Detection, Result
from dasc_ros.ros.parameters import Parameters
from dasc_ros.ros.spatial_messages import MESSAGES, Placed, detections_3d, markers, transforms
from dasc_ros.ros.topics import ANNOUNCED, LATCHED, PER_FRAME

_MOST_IMAGES = 2  # in the history of an output that is an image: each takes megabytes
_TF_QOS = QoSProfile(depth=100)  # as tf2_ros has it


class Outputs:
    def __init__(self, node: Node, parameters: Parameters) -> None:
        self._node = node
        self._classes: tuple[str, ...] = ()  # which decide the colours
        self._unwanted = {"tf"}
        self._publishers = {
            name: node.create_publisher(kind, "/tf" if name == "tf" else f"~/{name}", _qos(name, parameters))
            for name, kind in (PER_FRAME | ANNOUNCED).items()
        }

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def heard(self) -> set[str]:
        return {
            name
            for name in PER_FRAME.keys() - self._unwanted
            if self._publishers[name].get_subscription_count()
        }

    def announce(self, model: Model, parameters: Parameters, min_score: float) -> None:
        self._unwanted = set() if parameters.publish_tf else {"tf"}  # /tf always has listeners
        self._classes = model.classes
        header = Header(stamp=self._node.get_clock().now().to_msg())
        about = VisionInfo(
            header=header,
            method=f"dasc_ros, model format {FORMAT_VERSION}",
            database_location=str(parameters.model_path),
            database_version=model.revision,
        )
        labels = MESSAGES.label_info(header, model.classes, model.label_numbers, min_score)
        self._publishers["vision_info"].publish(about)
        self._publishers["label_info"].publish(labels)

    def publish_result(self, heard: set[str], header: Header, result: Result) -> None:
        if "detections" in heard:
            self._publishers["detections"].publish(MESSAGES.detections(header, result.detections))
        if "features" in heard:
            self._publishers["features"].publish(MESSAGES.features(header, result.features))
        if "classification" in heard:
            self._publishers["classification"].publish(MESSAGES.classification(header, result))

    def publish_tracks(self, header: Header, tracks: Sequence[Detection]) -> None:
        self._publishers["tracks"].publish(MESSAGES.detections(header, tracks))

    def publish_annotated(
        self, header: Header, image: Array, result: Result, camera: Intrinsics | None
    ) -> None:
        picture = annotate(image, result, classes=self._classes, camera=camera)
        self._publishers["annotated"].publish(MESSAGES.image(header, picture))

    def publish_masks(self, header: Header, image: Array, result: Result) -> None:
        self._publishers["masks"].publish(MESSAGES.masks(header, image.shape[:2], result.detections))

    def publish_objects(self, header: Header, positions: Sequence[Position3D | None]) -> None:
        clouds = {index: position.points for index, position in enumerate(positions) if position}
        self._publishers["objects"].publish(MESSAGES.objects(header, clouds))

    def publish_poses(self, heard: set[str], header: Header, placed: Sequence[Placed]) -> None:
        if "detections_3d" in heard:
            self._publishers["detections_3d"].publish(detections_3d(header, placed))
        if "markers" in heard:
            self._publishers["markers"].publish(markers(header, placed, self._classes))
        if "tf" in heard:
            message = transforms(header, placed, self._node.get_fully_qualified_name())
            if message.transforms:
                self._publishers["tf"].publish(message)


def _qos(name: str, parameters: Parameters) -> QoSProfile:
    if name in ANNOUNCED:
        return LATCHED
    if name == "tf":
        return _TF_QOS
    depth = (
        min(parameters.output_queue, _MOST_IMAGES) if PER_FRAME[name] is Image else parameters.output_queue
    )
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy[parameters.output_reliability.upper()])
