"""Poses, oriented boxes, /tf, ~/objects and ~/detect."""

import json
import time
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker

from dasc_ros import Intrinsics, Recognizer
from dasc_ros.geometry.rigid import angle_between, pose_of
from dasc_ros.io.drawing import annotate
from dasc_ros.io.encodings import decode_image
from dasc_ros.io.messages import NANOSECONDS
from dasc_ros.ros.session import wait_until
from dasc_ros.ros.spatial_messages import MESSAGES
from tools import rendering
from tools.depth_camera import DepthCamera, calibrate, depth_message
from tools.harness import NodeProcess, client_of, read_cloud

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "v1_objects.dasc"
YAWS, PITCH = (25, -30), 20
TURNS = [Rotation.from_euler("XY", (PITCH, yaw), degrees=True).as_matrix() for yaw in YAWS]


@pytest.fixture(scope="module")
def copies(products):
    """Two of one carton, left and right, each showing three faces."""
    placements = [
        rendering.Placement(products[0], (x, 0.5), 0.62, yaw=yaw, pitch=PITCH)
        for x, yaw in zip((0.27, 0.73), YAWS, strict=True)
    ]
    scene = rendering.render(placements, rendering.backdrop(1))
    return scene, [pose_of(turn, centre) for turn, centre in zip(TURNS, scene.centres, strict=True)]


@pytest.fixture(scope="module")
def mesh_node(mesh_model_path):
    with NodeProcess("/cell", model=mesh_model_path, publish_tf=True) as process:
        yield process.ready()


@pytest.fixture
def mesh_client(mesh_node):
    with client_of(mesh_node.namespace) as client:
        yield client


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def matrix(position, rotation):
    return pose_of(Rotation.from_quat([*xyz(rotation), rotation.w]).as_matrix(), xyz(position))


def left_to_right(message):
    return sorted(message.detections, key=lambda each: each.bbox.center.position.x)


def assert_near(pose, truth, metres, degrees):
    found = matrix(pose.position, pose.orientation)
    assert np.linalg.norm(found[:3, 3] - truth[:3, 3]) < metres
    assert np.degrees(angle_between(found, truth)) < degrees


def test_two_copies_get_their_poses_tracks_frames_and_axes(mesh_client, copies, products):
    scene, truths = copies
    camera = DepthCamera(mesh_client, scene.image, outputs=("detections_3d", "tracks", "markers"))
    mesh_client.listen("tf")
    for _ in range(10):  # the longest that a track takes to start
        found, tracks, markers = camera.ask(rendering.sensor_depth(scene.depth))
    frames = {each.child_frame_id: each for each in mesh_client.answer("tf", found.header).transforms}

    track_ids = [each.id for each in left_to_right(tracks)]
    assert [each.id for each in left_to_right(found)] == track_ids
    assert frames.keys() == {f"cell/dasc/cocoa_{each}" for each in track_ids}
    for each, truth in zip(left_to_right(found), truths, strict=True):
        estimate, frame = each.results[0].pose, frames[f"cell/dasc/cocoa_{each.id}"].transform
        assert_near(estimate.pose, truth, 0.01, 4)
        assert (np.linalg.eigvalsh(estimate.covariance.reshape(6, 6)) > 0).all()
        assert estimate.covariance.max() < 0.1**2
        assert sorted(xyz(each.bbox.size)) == pytest.approx(sorted(products[0].size), abs=0.005)
        assert np.array_equal(xyz(frame.translation), xyz(estimate.pose.position))
        assert frame.rotation == estimate.pose.orientation
    axes = [marker for marker in markers.markers if marker.type == Marker.LINE_LIST]
    assert [marker.pose for marker in axes] == [each.results[0].pose.pose for each in found.detections]
    assert all(len(marker.points) == len(marker.colors) == 6 for marker in axes)


def test_a_calibrated_camera_without_depth_gives_poses_and_no_warning(mesh_client, copies):
    scene, truths = copies
    mesh_client.listen("detections_3d")
    calibrate(mesh_client)
    (found,) = mesh_client.ask(mesh_client.camera(), scene.image, ["detections_3d"])
    for each, truth in zip(left_to_right(found), truths, strict=True):
        assert_near(each.results[0].pose.pose, truth, 0.02, 6)
    assert mesh_client.status().level == DiagnosticStatus.OK

    answer = json.loads(mesh_client.call("detect", Trigger).message)
    assert [np.shape(each["pose"]) for each in answer["detections"]] == [(4, 4)] * 2


def test_the_annotated_picture_has_axes(mesh_client, copies, mesh_model_path):
    scene, recognizer = copies[0], Recognizer.load(mesh_model_path)
    mesh_client.listen("annotated", "detections_3d")
    calibrate(mesh_client)
    camera, lens = mesh_client.camera(), Intrinsics(rendering.camera_matrix(), (640, 480))
    mesh_client.ask(camera, scene.image, ["detections_3d"])  # so the calibration has arrived
    picture = decode_image(*mesh_client.ask(camera, scene.image, ["annotated"]))
    result, classes = recognizer.recognize(scene.image, camera=lens), recognizer.model.classes
    with_axes, without = (
        annotate(scene.image, result, classes=classes, camera=each) for each in (lens, None)
    )
    assert (picture != with_axes).sum() < 0.2 * (picture != without).sum()


def test_depth_of_another_camera_leaves_the_poses_from_colour_and_a_warning(mesh_client, copies):
    scene, truths = copies
    camera = DepthCamera(mesh_client, scene.image)
    found, _ = camera.ask(scene.depth[:360] + 0.05)
    for each, truth in zip(left_to_right(found), truths, strict=True):
        assert_near(each.results[0].pose.pose, truth, 0.02, 6)
    timer = mesh_client.node.create_timer(0.4, lambda: camera.send(mesh_client.header(), scene.depth[:360]))
    mesh_client.status(lambda status: "640 x 360" in status.message)
    timer.cancel()


def test_a_format_1_model_gives_oriented_boxes_and_points_from_depth(start, copies, products):
    scene, truths = copies
    node, client = start(model=FORMAT_1)
    node.ready()
    camera = DepthCamera(client, scene.image, outputs=("detections_3d", "objects"))
    found, cloud = camera.ask(rendering.sensor_depth(scene.depth, holes=0.03), "16UC1")

    points, size = read_cloud(cloud), np.array(products[0].size)
    for each, truth in zip(left_to_right(found), truths, strict=True):
        assert_near(each.bbox.center, truth, 0.015, 6)
        assert xyz(each.bbox.size) == pytest.approx(size, abs=0.02)
        assert each.results[0].pose.covariance[-1] > 1  # which way it faces is not known
        is_its = points["cluster"] == found.detections.index(each)
        own = (np.column_stack([points[axis][is_its] for axis in "xyz"]) - truth[:3, 3]) @ truth[:3, :3]
        assert len(own) > 1000
        assert (np.abs(own) < size / 2 + 0.01).all()


def test_an_empty_frame_gets_empty_3d_outputs(client):
    camera = DepthCamera(client, np.zeros((480, 640), np.uint8), outputs=("detections_3d", "objects"))
    found, cloud = camera.ask(np.ones((480, 640)))
    assert not (found.detections or cloud.width)


def test_tf_is_silent_until_it_is_asked_for(client, change, copies):
    scene, _ = copies
    camera = DepthCamera(client, scene.image)
    client.listen("tf")
    for _ in range(3):
        camera.ask(scene.depth)
    assert not wait_until(lambda: client.heard["tf"], 0.3)
    change(publish_tf=True)
    found, _ = camera.ask(scene.depth)
    assert len(client.answer("tf", found.header).transforms) == 2


def test_detect_answers_for_a_triggered_camera_with_no_subscribers(start, copies, recognizer, products):
    scene, _ = copies
    node, client = start()
    node.ready()
    reply = client.call("detect", Trigger)
    assert not reply.success
    assert "it has no publisher" in reply.message

    calibrate(client)
    depth, colour, header = client.camera("depth", Image), client.camera(), client.header()
    colour.publish(MESSAGES.image(header, scene.image))
    depth.publish(depth_message(header, scene.depth))
    for later in range(1, 25):  # depth streams on, further than the node remembers
        time.sleep(0.05)
        depth.publish(depth_message(client.header(time.time_ns() + later * NANOSECONDS), np.ones((48, 64))))
    reply = client.call("detect", Trigger)

    assert reply.success, reply.message
    answer = json.loads(reply.message)
    assert answer["stamp"] == pytest.approx(header.stamp.sec + header.stamp.nanosec / NANOSECONDS, abs=1e-5)
    expected = recognizer.recognize(scene.image).detections
    assert [each["label"] for each in answer["detections"]] == ["cocoa", "cocoa"]
    for each, theirs in zip(answer["detections"], expected, strict=True):
        assert each["box"] == pytest.approx(theirs.box, abs=0.01)
        assert each["box3d"]["size"] == pytest.approx(products[0].size, abs=0.02)
