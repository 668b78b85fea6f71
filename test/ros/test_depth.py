import struct

import cv2
import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from visualization_msgs.msg import Marker

from dasc_ros.io.messages import NANOSECONDS
from dasc_ros.ros.session import wait_until
from dasc_ros.ros.spatial_messages import MESSAGES
from dasc_ros.ros.topics import LATCHED
from tools import rendering
from tools.harness import expect

SPATIAL = ("detections_3d", "markers")


@pytest.fixture(scope="module")
def scene(products):
    """Two cartons that face the camera, their fronts 1 m away."""
    placements = [
        rendering.Placement(product, (x, 0.45), 1 + product.size[2] / 2, pitch=0)
        for product, x in zip(products[:2], (0.38, 0.62), strict=True)
    ]
    return rendering.render(placements, rendering.backdrop(1))


def fronts(scene, products):
    return {
        product.name: centre - (0, 0, product.size[2] / 2)
        for product, centre in zip(products[:2], scene.centres, strict=True)
    }


def depth_message(header, metres, encoding):
    millimetres = np.nan_to_num(metres * 1000).round().astype("<u2")
    if encoding == "compressedDepth":
        data = struct.pack("<iff", 0, 0, 0) + cv2.imencode(".png", millimetres)[1].tobytes()
        return CompressedImage(header=header, format="16UC1; compressedDepth png", data=data)
    pixels = metres.astype("<f4") if encoding == "32FC1" else millimetres
    message = MESSAGES.image(header, pixels.view(np.uint8))
    message.encoding, message.width = encoding, metres.shape[1]
    return message


class DepthCamera:
    def __init__(self, client, scene, compressed=False):
        self.client, self.scene = client, scene
        client.listen(*SPATIAL, "detections")
        # Sent once and latched, as some drivers do.
        info = client.node.create_publisher(CameraInfo, "camera_info", LATCHED)
        info.publish(CameraInfo(width=640, height=480, k=rendering.camera_matrix().ravel()))
        expect(self._info_is_followed, "a transient-local subscription to camera_info")
        topic, kind = ("depth/compressedDepth", CompressedImage) if compressed else ("depth", Image)
        self.depth, self.colour = client.camera(topic, kind), client.camera()

    def _info_is_followed(self):
        subscribers = self.client.node.get_subscriptions_info_by_topic("camera_info")
        return [each.qos_profile.durability for each in subscribers] == [DurabilityPolicy.TRANSIENT_LOCAL]

    def ask(self, metres, encoding="32FC1"):
        """Repeats the pair, because on a loaded machine one of the two can come too late."""
        header = self.client.header()
        for _ in range(15):
            self.depth.publish(depth_message(header, metres, encoding))
            self.colour.publish(MESSAGES.image(header, self.scene.image))
            if wait_until(lambda: self.client.heard["detections_3d"], 4):
                break
        return [self.client.answer(name, header) for name in SPATIAL]


def positions(message):
    centres = {each.results[0].hypothesis.class_id: each.bbox.center.position for each in message.detections}
    return {name: np.array([at.x, at.y, at.z]) for name, at in centres.items()}


def assert_within_2_cm(message, truth):
    found = positions(message)
    assert found.keys() == truth.keys()
    assert all(np.linalg.norm(found[name] - truth[name]) < 0.02 for name in truth), (found, truth)


@pytest.mark.parametrize("encoding", ["32FC1", "16UC1", "mono16", "compressedDepth"])
def test_positions_are_within_2_cm_at_1_m(client, change, scene, products, encoding):
    compressed = encoding == "compressedDepth"
    change(depth_transport="compressedDepth" if compressed else "raw")
    objects, markers = DepthCamera(client, scene, compressed).ask(
        rendering.sensor_depth(scene.depth), encoding
    )

    assert_within_2_cm(objects, fronts(scene, products))
    assert markers.markers[0].action == Marker.DELETEALL
    cubes = [marker.pose for marker in markers.markers if marker.type == Marker.CUBE]
    assert cubes == [each.bbox.center for each in objects.detections]


def test_a_hole_over_the_middle_is_bridged_and_one_over_all_gives_no_position(client, scene, products):
    metres = rendering.sensor_depth(scene.depth, holes=0)
    first, second = (np.reshape(each.box, (2, 2)).astype(int) for each in scene.objects)
    (x, y), (left, top), (right, bottom) = first.sum(axis=0) // 2, second[0] - 10, second[1] + 10
    metres[y - 15 : y + 15, x - 15 : x + 15] = 0
    metres[top:bottom, left:right] = np.inf
    objects, _ = DepthCamera(client, scene).ask(metres)
    assert_within_2_cm(objects, {products[0].name: fronts(scene, products)[products[0].name]})


def test_depth_of_another_moment_is_not_used_and_the_node_says_so(client, scene):
    camera = DepthCamera(client, scene)

    def send():
        camera.depth.publish(depth_message(client.header(NANOSECONDS), scene.depth, "16UC1"))
        camera.colour.publish(MESSAGES.image(client.header(), scene.image))

    timer = client.node.create_timer(0.4, send)
    client.status(lambda status: "depth_tolerance" in status.message)
    timer.cancel()
    assert client.heard["detections"]
    assert not client.heard["detections_3d"]
