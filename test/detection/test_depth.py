from dataclasses import replace

import cv2
import numpy as np
import pytest

from dasc_ros.detection.depth import Intrinsics, locate
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.geometry.rigid import inverse, moved, pose_of, rotation_about
from dasc_ros.records import Detection, Features, OrientedBox, Result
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
    loose = replace(result.detections[0], box=tuple(np.add(result.detections[0].box, (-50, -50, 50, 50))))
    assert locate(replace(result, detections=[loose]), depth, CAMERA, VGA) == [None]


@pytest.mark.parametrize("box", [(0, 0, 640, 480), (630, 470, 640, 480), (640, 0, 640, 480), (5, 5, 300, 6)])
@pytest.mark.parametrize("fill", [0, np.nan, np.inf, -1])
def test_any_box_over_holes_gives_no_position(box, fill):
    assert locate(result_with(box, [box[:2]]), np.full((48, 64), float(fill)), CAMERA, VGA) == [None]


def test_a_detection_of_a_few_pixels_has_no_position():
    assert locate(result_with((0, 0, 2, 2), np.empty((0, 2))), np.ones((480, 640)), CAMERA, VGA) == [None]


TABLE = pose_of(rotation_about((np.radians(130), 0, 0)), (0, 0.03, 0.7))  # its z is up; seen from 40° above
RAYS = CAMERA.points(np.dstack(np.meshgrid(np.arange(640), np.arange(480))) + 0.5, 1.0).T
SUGAR = np.array([0.089, 0.038, 0.175])


def block(size, x=0.0, y=0.0, turn=0.0, lift=0.0):
    upright = pose_of(rotation_about((0, 0, np.radians(turn))), (x, y, size[2] / 2 + lift))
    return OrientedBox(TABLE @ upright, np.array(size))


def depth_of(box):
    """By where each pixel's ray enters and leaves the three slabs."""
    rays, middle = box.pose[:3, :3].T @ RAYS, box.pose[:3, 3] @ box.pose[:3, :3]
    with np.errstate(divide="ignore"):
        first, second = ((middle + side * box.size)[:, None] / rays for side in (-0.5, 0.5))
    enters, leaves = np.minimum(first, second).max(axis=0), np.maximum(first, second).min(axis=0)
    return np.where(enters < leaves, enters, np.inf).reshape(480, 640)


def on_the_table(parts, neighbours=(), slack=0, outline=None):
    """The position of the object that `parts` make up, from an outline that is `slack` pixels too wide."""
    own = np.min([depth_of(each) for each in parts], axis=0)
    others = np.min([depth_of(each) for each in (block((2, 1.2, 0.02), lift=-0.02), *neighbours)], axis=0)
    mask = np.uint8(own < others)
    wide = cv2.dilate(mask, np.ones((2 * slack + 1,) * 2))
    if outline is None:
        outline = (
            max(cv2.findContours(wide, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)[:, 0] + 0.5
        )
    result = result_with(mask_box(wide), np.empty((0, 2)))  # as plain objects have no features
    result.detections[0] = replace(result.detections[0], outline=outline)
    depth = sensor_depth(np.minimum(np.minimum(own, others), 3).astype(np.float32), holes=0.03)
    return locate(result, depth, camera_matrix(), VGA)[0]


def assert_fits(found, truth):
    alignment = np.abs(found.pose[:3, :3].T @ truth.pose[:3, :3])
    assert np.degrees(np.arccos(alignment.max(axis=1).min())) < 5
    np.testing.assert_allclose(found.size, truth.size[alignment.argmax(axis=1)], atol=0.01)
    np.testing.assert_allclose(found.pose[:3, 3], truth.pose[:3, 3], atol=0.006)
    assert np.linalg.det(found.pose) == pytest.approx(1)


@pytest.mark.parametrize("slack", [0, 12])
@pytest.mark.parametrize(("size", "turn"), [(SUGAR, 0), (SUGAR, 35), (SUGAR, 110), (SUGAR[[2, 0, 1]], 60)])
def test_the_box_fits_a_carton_and_leaves_out_the_table_and_its_neighbours(size, turn, slack):
    carton = block(size, turn=turn)
    behind, in_front = block((0.2, 0.05, 0.2), 0.05, 0.17), block((0.04, 0.04, 0.09), 0.07, -0.14)
    assert_fits(on_the_table([carton], [behind, in_front], slack).box, carton)


def test_a_carton_in_a_tight_row_keeps_the_faces_that_it_shares_with_its_neighbours():
    left, middle, right = (block(SUGAR, x) for x in (-0.09, 0, 0.09))
    assert_fits(on_the_table([middle], [left, right]).box, middle)


@pytest.mark.parametrize("lift", [0, 0.04])
def test_an_outline_of_the_front_alone_gives_the_whole_carton_and_not_its_stand(lift):
    carton, stands = block(SUGAR, turn=35, lift=lift), [block((0.11, 0.1, lift), turn=35)] * bool(lift)
    front = moved(np.array([(-1, -1, -1), (1, -1, -1), (1, -1, 1), (-1, -1, 1)]) * SUGAR / 2, carton.pose)
    assert_fits(on_the_table([carton], stands, outline=CAMERA.project(front)).box, carton)


def test_a_carton_that_leans_keeps_its_own_axes():
    leaning = OrientedBox(
        block(SUGAR, turn=40, lift=0.005).pose @ pose_of(rotation_about((0.5, 0, 0))), SUGAR
    )
    assert_fits(on_the_table([leaning]).box, leaning)


@pytest.mark.parametrize(("table", "thickness"), [(0.74, 0.04), (1.0, 0)])
def test_a_carton_seen_from_straight_above_reaches_down_to_a_table_that_is_near(table, thickness):
    depth = np.full((480, 640), table)
    depth[200:280, 250:390] = 0.7
    (position,) = locate(result_with((250, 200, 390, 280), np.empty((0, 2))), depth, CAMERA, VGA)
    assert position.size == pytest.approx((0.187, 0.107, thickness), abs=0.006)


def test_a_card_is_found_flat_on_the_table():
    card = block((0.12, 0.08, 0.001), turn=30)
    assert_fits(on_the_table([card]).box, card)


def test_the_position_of_a_bent_object_lies_on_it():
    arms = [block((0.2, 0.04, 0.03), y=-0.08), block((0.04, 0.2, 0.03), x=-0.08)]
    centre = np.array([on_the_table(arms).centre])
    beyond = [(np.abs(moved(centre, inverse(arm.pose))) - arm.size / 2).max() for arm in arms]
    assert min(beyond) < 0.004


def test_recognize_gives_boxes_from_depth(recognizer, products):
    scene = render([Placement(products[0], yaw=35, pitch=20)])
    (found,) = recognizer.recognize(scene.image, camera=camera_matrix(), depth=scene.depth).detections
    assert found.pose is None
    np.testing.assert_allclose(found.box3d.size, products[0].size, atol=0.015)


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
