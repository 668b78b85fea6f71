"""The message types that bags are read and written with. Humble's bags bring no definitions."""

from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from dasc_ros.io.messages import Messages

DETECTIONS = "vision_msgs/msg/Detection2DArray"

_HEADER = "std_msgs/Header header"
_VISION_MSGS = {
    "Point2D": ["float64 x", "float64 y"],
    "Pose2D": ["Point2D position", "float64 theta"],
    "BoundingBox2D": ["Pose2D center", "float64 size_x", "float64 size_y"],
    "ObjectHypothesis": ["string class_id", "float64 score"],
    "ObjectHypothesisWithPose": ["ObjectHypothesis hypothesis", "geometry_msgs/PoseWithCovariance pose"],
    "Detection2D": [_HEADER, "ObjectHypothesisWithPose[] results", "BoundingBox2D bbox", "string id"],
    "Detection2DArray": [_HEADER, "Detection2D[] detections"],
    "Classification": [_HEADER, "ObjectHypothesis[] results"],
    "VisionClass": ["uint16 class_id", "string class_name"],
    "LabelInfo": [_HEADER, "VisionClass[] class_map", "float32 threshold"],
    "VisionInfo": [_HEADER, "string method", "string database_location", "int32 database_version"],
}


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in _VISION_MSGS.items():
        store.register(get_types_from_msg("\n".join(fields), f"vision_msgs/msg/{name}"))
    return store


def make(type_name: str, **fields: Any) -> Any:
    return typestore().types[type_name](**fields)


MESSAGES = Messages(make)
