import numpy as np
import pytest
from builtin_interfaces.msg import Time
from sensor_msgs.msg import RegionOfInterest
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from dasc_ros.ros.spatial_messages import MESSAGES
from tools import rendering
from tools.depth_camera import DepthCamera, depth_message

K = rendering.camera_matrix()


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


def positions(message):
    centres = {
        each.results[0].hypothesis.class_id: each.results[0].pose.pose.position for each in message.detections
    }
    return {name: np.array([at.x, at.y, at.z]) for name, at in centres.items()}


def assert_within_2_cm(message, truth):
    found = positions(message)
    assert found.keys() == truth.keys()
    assert all(np.linalg.norm(found[name] - truth[name]) < 0.02 for name in truth), (found, truth)


@pytest.mark.parametrize("encoding", ["32FC1", "16UC1", "mono16", "compressedDepth"])
def test_positions_are_within_2_cm_at_1_m(client, change, scene, products, encoding):
    compressed = encoding == "compressedDepth"
    change(depth_transport="compressedDepth" if compressed else "raw")
    objects, markers = DepthCamera(client, scene.image, compressed).ask(
        rendering.sensor_depth(scene.depth), encoding
    )

    assert_within_2_cm(objects, fronts(scene, products))
    assert markers.markers[0].action == Marker.DELETEALL
    cubes = [marker.pose for marker in markers.markers if marker.type == Marker.CUBE]
    assert cubes == [each.bbox.center for each in objects.detections]
    captions = [marker.scale for marker in markers.markers if marker.type == Marker.TEXT_VIEW_FACING]
    assert len(captions) == 2
    assert all(0 < scale.x < scale.z for scale in captions)


def test_a_hole_over_the_middle_is_bridged_and_one_over_all_gives_no_position(client, scene, products):
    metres = rendering.sensor_depth(scene.depth, holes=0)
    first, second = (np.reshape(each.box, (2, 2)).astype(int) for each in scene.objects)
    (x, y), (left, top), (right, bottom) = first.sum(axis=0) // 2, second[0] - 10, second[1] + 10
    metres[y - 15 : y + 15, x - 15 : x + 15] = 0
    metres[top:bottom, left:right] = np.inf
    objects, _ = DepthCamera(client, scene.image).ask(metres)
    assert_within_2_cm(objects, {products[0].name: fronts(scene, products)[products[0].name]})


def test_a_cropped_and_binned_camera(client, scene, products):
    """The sensor has twice the scene's resolution, and sends a window of it."""
    sensor = np.diag([2, 2, 1]) @ K + [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]]
    roi = RegionOfInterest(x_offset=320, y_offset=80, width=960, height=880)
    calibration = {"width": 1280, "height": 960, "k": sensor.ravel(), "binning_x": 2, "binning_y": 2}
    camera = DepthCamera(client, scene.image[40:, 160:], roi=roi, **calibration)
    assert_within_2_cm(camera.ask(scene.depth[40:, 160:])[0], fronts(scene, products))


WIDE_LENS = {
    "k": (K + np.array([[100, 0, 30], [0, 100, 0], [0, 0, 0]])).ravel(),
    "d": [-0.35, 0.12, 0.0, 0.0, 0.0],
    "p": np.column_stack([K, np.zeros(3)]).ravel(),
}


def test_a_parameter_says_that_the_image_is_rectified(client, change, scene, products):
    change(image_geometry="rectified")
    objects, _ = DepthCamera(client, scene.image, **WIDE_LENS).ask(scene.depth)
    assert_within_2_cm(objects, fronts(scene, products))


def test_a_topics_name_says_that_the_image_is_rectified(start, scene, products):
    node, client = start(topics={"image": "image_rect_color"})
    node.ready()
    objects, _ = DepthCamera(client, scene.image, topic="image_rect_color", **WIDE_LENS).ask(scene.depth)
    assert_within_2_cm(objects, fronts(scene, products))


@pytest.mark.parametrize(
    ("depth_header", "rows", "calibration", "cause"),
    [
        ({"stamp": Time(sec=1)}, 480, {}, "depth_tolerance"),
        ({"frame_id": "depth_optical"}, 480, {}, "'depth_optical', but the image in 'camera_optical'"),
        ({}, 360, {}, "the depth is 640 x 360 and the image 640 x 480"),
        ({}, 480, {"width": 848}, "the calibration is 848 x 480"),
        ({}, 480, {"header": Header(frame_id="infrared")}, "camera_info is in the frame 'infrared'"),
    ],
)
def test_what_does_not_fit_the_image_gives_no_position_and_the_node_says_why(
    node, client, scene, depth_header, rows, calibration, cause
):
    camera = DepthCamera(client, scene.image, **calibration)

    def send():
        header = client.header()
        other = Header(**{"stamp": header.stamp, "frame_id": header.frame_id} | depth_header)
        camera.depth.publish(depth_message(other, scene.depth[:rows], "16UC1"))
        camera.colour.publish(MESSAGES.image(header, scene.image))

    timer = client.node.create_timer(0.4, send)
    client.status(lambda status: cause in status.message)
    node.wait_for(cause)
    timer.cancel()
    assert client.heard["detections"]
    assert not client.heard["detections_3d"]


def test_the_check_of_frame_ids_can_be_turned_off(client, change, scene, products):
    change(check_frame_ids=False)
    objects, _ = DepthCamera(client, scene.image, header=Header(frame_id="camera_link")).ask(scene.depth)
    assert_within_2_cm(objects, fronts(scene, products))
