import cv2
import numpy as np
import pytest

from dasc_ros.detection.depth import Intrinsics, locate
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.records import Detection, Features, Result
from tools.rendering import Placement, camera_matrix, render, sensor_depth

VGA = (640, 480)
CAMERA = Intrinsics(camera_matrix(), VGA)


def result_with(box, xy):
    count = len(xy)
    features = Features(
        np.float32(xy), ["a"] * count, np.zeros(count, np.uint16), np.ones(count), np.zeros(count, np.int32)
    )
    return Result("a", [("a", 1.0)], features, [Detection("a", 0.9, box)])


def carton_at_one_metre(product, **pose):
    """The scene, a result with its corners (those on the outline too), and the point at its box's middle."""
    scene = render([Placement(product, distance=1.0, **pose)])
    mask, box = scene.objects[0].mask, scene.objects[0].box
    near = cv2.dilate(np.uint8(mask), np.ones((7, 7)))
    xy = cv2.goodFeaturesToTrack(cv2.cvtColor(scene.image, cv2.COLOR_BGR2GRAY), 50, 0.01, 4, mask=near)[:, 0]
    u, v = (box[0] + box[2] - 1) / 2, (box[1] + box[3] - 1) / 2
    middle = np.linalg.solve(camera_matrix(), [u, v, 1]) * scene.depth[round(v), round(u)]
    return scene, result_with(box, xy), middle


def error(result, depth, truth, camera=CAMERA):
    (position,) = locate(result, depth, camera, VGA)
    return np.linalg.norm(position.centre - truth)


@pytest.mark.parametrize("seed", range(8))
def test_noise_and_holes_cost_under_two_centimetres(products, seed):
    x, y, yaw, turn = np.random.default_rng(seed).uniform((0.2, 0.2, -35, -90), (0.8, 0.8, 35, 90))
    scene, result, truth = carton_at_one_metre(products[seed % 3], at=(x, y), yaw=yaw, turn=turn)
    assert error(result, sensor_depth(scene.depth, seed=seed), truth) < 0.02


def test_the_size_is_the_cartons(products):
    scene, result, _ = carton_at_one_metre(products[0], pitch=0)
    (position,) = locate(result, sensor_depth(scene.depth), CAMERA, VGA)
    np.testing.assert_allclose(position.size, (*products[0].size[:2], 0), atol=0.01)


@pytest.mark.parametrize("size", [(320, 240), (1280, 960)])
def test_depth_and_calibration_may_have_another_resolution(products, size):
    scene, result, truth = carton_at_one_metre(products[0], at=(0.8, 0.3))
    depth = cv2.resize(sensor_depth(scene.depth), size, interpolation=cv2.INTER_NEAREST)
    assert error(result, depth, truth, Intrinsics(camera_matrix(size), size)) < 0.01


def test_a_hole_over_the_middle_and_one_side_of_a_slanted_object(products):
    scene, result, truth = carton_at_one_metre(products[0], yaw=40, pitch=0)
    depth = sensor_depth(scene.depth, holes=0)
    depth[:, 310:] = np.nan
    assert error(result, depth, truth) < 0.015


def test_a_gripper_in_front_is_not_measured(products):
    _, result, truth = carton_at_one_metre(products[0])
    gripped = render([Placement(products[0], distance=1.0, hidden=0.25)])
    assert error(result, sensor_depth(gripped.depth), truth) < 0.01


def test_an_object_without_depth_is_not_put_on_the_wall_behind(products):
    scene, result, _ = carton_at_one_metre(products[0])
    depth = np.where(scene.objects[0].mask, np.nan, scene.depth)
    assert locate(result, depth, CAMERA, VGA) == [None]


def test_a_detection_without_features_has_no_position():
    assert locate(result_with((0, 0, 9, 9), np.empty((0, 2))), np.ones((480, 640)), CAMERA, VGA) == [None]


@pytest.mark.parametrize(
    ("model", "distortion", "project"),
    [
        ("plumb_bob", [-0.3, 0.1, 0, 0, 0], cv2.projectPoints),
        ("equidistant", [0.05, 0.01, 0, 0], cv2.fisheye.projectPoints),
    ],
)
def test_lens_distortion_is_undone(model, distortion, project):
    truth = np.array([0.5, -0.3, 1.0])
    pixel = project(truth[None, None], np.zeros(3), np.zeros(3), camera_matrix(), np.array(distortion))[0]
    mask = cv2.circle(np.zeros((480, 640), np.uint8), pixel.ravel().round().astype(int).tolist(), 20, 1, -1)
    result = result_with(mask_box(mask), np.argwhere(mask)[::40, ::-1])
    camera = Intrinsics(camera_matrix(), VGA, distortion, model)
    assert error(result, np.ones((480, 640)), truth, camera) < 0.003
