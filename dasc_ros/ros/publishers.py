"""The node's publishers. A message is built only for a topic that has a listener."""

from collections.abc import Sequence
from pathlib import Path

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header
from vision_msgs.msg import VisionInfo

from dasc_ros.io.drawing import annotate
from dasc_ros.model import Model
from dasc_ros.model.migrations import FORMAT_VERSION
from dasc_ros.records import Array, Detection, Result
from dasc_ros.ros.parameters import Parameters
from dasc_ros.ros.spatial_messages import MESSAGES, Located, detections_3d, markers
from dasc_ros.ros.topics import ANNOUNCED, LATCHED, PER_FRAME

_MOST_IMAGES = 2  # in the history of ~/annotated: each takes megabytes


class Outputs:
    def __init__(self, node: Node, parameters: Parameters) -> None:
        self._node = node
        self._classes: tuple[str, ...] = ()  # which decide the colours
        self._publishers = {
            name: node.create_publisher(kind, f"~/{name}", _qos(name, parameters))
            for name, kind in (PER_FRAME | ANNOUNCED).items()
        }

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def heard(self) -> set[str]:
        return {name for name in PER_FRAME if self._publishers[name].get_subscription_count()}

    def announce(self, model: Model, path: Path, min_score: float) -> None:
        self._classes = model.classes
        header = Header(stamp=self._node.get_clock().now().to_msg())
        about = VisionInfo(
            header=header,
            method=f"dasc_ros, model format {FORMAT_VERSION}",
            database_location=str(path),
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

    def publish_annotated(self, header: Header, image: Array, result: Result) -> None:
        picture = annotate(image, result, classes=self._classes)
        self._publishers["annotated"].publish(MESSAGES.image(header, picture))

    def publish_positions(self, header: Header, located: Located) -> None:
        heard = self.heard()
        if "detections_3d" in heard:
            self._publishers["detections_3d"].publish(detections_3d(header, located))
        if "markers" in heard:
            self._publishers["markers"].publish(markers(header, located, self._classes))


def _qos(name: str, parameters: Parameters) -> QoSProfile:
    if name in ANNOUNCED:
        return LATCHED
    depth = min(parameters.output_queue, _MOST_IMAGES) if name == "annotated" else parameters.output_queue
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy[parameters.output_reliability.upper()])
