"""A node that answers each frame at once with nothing: its latency is that of the transport alone."""

import contextlib
import threading
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from dasc_ros.ros.session import ros_context, spin


def main() -> None:
    node = Node("echo", namespace="/echo")
    answers = node.create_publisher(Detection2DArray, "dasc/detections", 10)

    def answer(frame: Any) -> None:
        answers.publish(Detection2DArray(header=frame.header))

    node.create_subscription(Image, "image", answer, 3)
    node.create_subscription(CompressedImage, "image/compressed", answer, 3)
    with contextlib.suppress(KeyboardInterrupt):
        spin(node, threading.Event())
    node.destroy_node()


if __name__ == "__main__":
    with ros_context([]):
        main()
