"""Plays a depth camera for the tests of the node."""

import struct
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from rclpy.qos import DurabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from dasc_ros.records import Array
from dasc_ros.ros.session import wait_until
from dasc_ros.ros.spatial_messages import MESSAGES
from dasc_ros.ros.topics import LATCHED
from tools.harness import Client, expect
from tools.rendering import camera_matrix


def depth_message(header: Any, metres: Array, encoding: str = "32FC1") -> Any:
    millimetres = np.nan_to_num(metres * 1000, posinf=0).round().astype("<u2")
    if encoding == "compressedDepth":
        data = struct.pack("<iff", 0, 0, 0) + cv2.imencode(".png", millimetres)[1].tobytes()
        return CompressedImage(header=header, format="16UC1; compressedDepth png", data=data)
    pixels = metres.astype("<f4") if encoding == "32FC1" else millimetres
    message = MESSAGES.image(header, pixels.view(np.uint8))
    message.encoding, message.width = encoding, metres.shape[1]
    return message


def calibrate(client: Client, **fields: Any) -> None:
    """Send camera_info once and latched, as some drivers do."""

    def is_followed() -> bool:
        subscribers = client.node.get_subscriptions_info_by_topic("camera_info")
        return [each.qos_profile.durability for each in subscribers] == [DurabilityPolicy.TRANSIENT_LOCAL]

    info = CameraInfo(**{"width": 640, "height": 480, "k": camera_matrix().ravel()} | fields)
    client.node.create_publisher(CameraInfo, "camera_info", LATCHED).publish(info)
    expect(is_followed, "a transient-local subscription to camera_info")


class DepthCamera:
    def __init__(
        self,
        client: Client,
        image: Array,
        compressed: bool = False,
        topic: str = "image",
        outputs: Sequence[str] = ("detections_3d", "markers"),
        **calibration: Any,
    ) -> None:
        self.client, self.image, self.outputs = client, image, outputs
        client.listen(*{*outputs, "detections"})
        calibrate(client, **calibration)
        depth = ("depth/compressedDepth", CompressedImage) if compressed else ("depth", Image)
        self.depth, self.colour = client.camera(*depth), client.camera(topic)

    def send(self, header: Any, metres: Array, encoding: str = "32FC1") -> None:
        self.depth.publish(depth_message(header, metres, encoding))
        self.colour.publish(MESSAGES.image(header, self.image))

    def ask(self, metres: Array, encoding: str = "32FC1") -> list[Any]:
        """The answer on each output. Repeats the pair, as under load one of the two can come late."""
        header, first = self.client.header(), self.client.heard[self.outputs[0]]
        first.clear()
        for _ in range(15):
            self.send(header, metres, encoding)
            if wait_until(lambda: first, 4):
                break
        return [self.client.answer(name, header) for name in self.outputs]
