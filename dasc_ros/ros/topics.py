"""The node's output topics, each under its name: `detections` is ~/detections."""

from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image, PointCloud2
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Classification, Detection2DArray, Detection3DArray, LabelInfo, VisionInfo
from visualization_msgs.msg import MarkerArray

PER_FRAME = {
    "detections": Detection2DArray,
    "features": PointCloud2,
    "classification": Classification,
    "tracks": Detection2DArray,
    "annotated": Image,
    "masks": Image,
    "detections_3d": Detection3DArray,
    "markers": MarkerArray,
    "objects": PointCloud2,
    "tf": TFMessage,
}
POSED = frozenset({"detections_3d", "markers", "tf"})
SPATIAL = POSED | {"objects"}
TRACKED = frozenset({"tracks", "detections_3d", "tf"})

# Endpoints are discovered in the order of their making. Both sides make label_info last, so
# whoever receives it is connected to every other output too.
ANNOUNCED = {"vision_info": VisionInfo, "label_info": LabelInfo}
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
