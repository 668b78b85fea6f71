import cv2
import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from dasc_ros import Intrinsics
from dasc_ros.errors import DataError
from dasc_ros.geometry.cameras import check_depth, check_same_frame, is_rectified

K = np.array([[500.0, 0, 330], [0, 510, 235], [0, 0, 1]])
P = np.array([[420.0, 0, 325], [0, 430, 238], [0, 0, 1]])
WIDE = [-0.35, 0.12, 0.001, -0.002, 0]
POINTS = np.array([[0.62, 0.45, 1.0], [-0.3, 0.1, 0.7], [0.0, 0.0, 2.0]])


def camera_info(k=K, p=P, d=WIDE, model="plumb_bob", roi=(0, 0, 0, 0), binning=(0, 0), store=Stores.LATEST):
    types = get_typestore(store).types
    x, y, width, height = roi
    window = types["sensor_msgs/msg/RegionOfInterest"](x, y, height, width, False)
    matrices = (np.array(d, float), k.ravel(), np.eye(3).ravel(), np.c_[p, np.zeros(3)].ravel())
    return types["sensor_msgs/msg/CameraInfo"](None, 480, 640, model, *matrices, *binning, window)


def pixels(matrix, distortion=(0, 0, 0, 0), project=cv2.projectPoints):
    still = np.zeros(3)
    return project(POINTS[:, None], still, still, matrix, np.array(distortion, float))[0][:, 0] + 0.5


def assert_sees(camera, expected):
    np.testing.assert_allclose(camera.project(POINTS), expected, atol=1e-6)
    np.testing.assert_allclose(camera.points(expected, POINTS[:, 2]), POINTS, atol=1e-4)


@pytest.mark.parametrize("store", [Stores.LATEST, Stores.ROS1_NOETIC])
def test_raw_images_take_k_and_d_and_rectified_ones_p(store):
    info = camera_info(store=store)
    assert_sees(Intrinsics.from_camera_info(info), pixels(K, WIDE))
    assert_sees(Intrinsics.from_camera_info(info, rectified=True), pixels(P))


def test_either_matrix_stands_in_for_the_other():
    assert_sees(Intrinsics.from_camera_info(camera_info(k=0 * K)), pixels(P))
    assert_sees(Intrinsics.from_camera_info(camera_info(p=0 * P), rectified=True), pixels(K))


@pytest.mark.parametrize("d", [[0.05, 0.01, 0, 0], [0.05, 0.01, 0, 0, 0], [0, 0, 0, 0, 0]])
def test_a_fisheye(d):
    camera = Intrinsics.from_camera_info(camera_info(d=d, model="equidistant"))
    assert_sees(camera, pixels(K, d[:4], cv2.fisheye.projectPoints))


@pytest.mark.parametrize("rectified", [False, True])
@pytest.mark.parametrize("binning", [(1, 1), (2, 2), (4, 1)])
def test_a_window_with_binning(rectified, binning):
    camera = Intrinsics.from_camera_info(camera_info(roi=(320, 40, 320, 400), binning=binning), rectified)
    whole = pixels(P) if rectified else pixels(K, WIDE)
    assert camera.size == (320 // binning[0], 400 // binning[1])
    assert_sees(camera, (whole - (320, 40)) / binning)


def test_a_calibration_is_scaled_to_the_image_and_a_bare_matrix_is_not():
    assert_sees(Intrinsics.for_image(Intrinsics(K, (640, 480), WIDE), (320, 240)), pixels(K, WIDE) / 2)
    assert_sees(Intrinsics.for_image(K, (320, 240)), pixels(K))
    assert_sees(Intrinsics.for_image(Intrinsics(K), (320, 240)), pixels(K))


def test_no_points_give_no_pixels():
    camera = Intrinsics(K, distortion=WIDE)
    assert camera.project(camera.points(np.zeros((0, 2)), [])).shape == (0, 2)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Intrinsics.from_camera_info(camera_info(k=0 * K, p=0 * P)), "not calibrated"),
        (lambda: Intrinsics.from_camera_info(camera_info(roi=(400, 0, 320, 480))), "roi"),
        (lambda: Intrinsics.from_camera_info(camera_info(model="double_sphere")), "double_sphere"),
        (lambda: Intrinsics(K, distortion=[0.1, 0.2]), "distortion"),
        (lambda: Intrinsics(K.T), "transposed"),
        (lambda: Intrinsics(np.eye(4)), "3 x 3"),
        (lambda: Intrinsics.for_image(Intrinsics(K, (640, 480)), (640, 360)), "640 x 480 .* 640 x 360"),
        (lambda: check_depth(np.ones((400, 640)), (640, 480)), "640 x 400 .* 640 x 480"),
        (lambda: check_depth(np.ones((480, 640), np.uint16), (640, 480)), "metres"),
        (lambda: check_same_frame("the depth", "depth", "colour"), "'depth'.*'colour'"),
    ],
)
def test_what_does_not_fit_is_named(attempt, cause):
    with pytest.raises(DataError, match=cause):
        attempt()


def test_what_nearly_fits_is_taken():
    check_depth(np.ones((480, 848)), (1280, 720))
    check_same_frame("the depth", "/colour", "colour")
    check_same_frame("the depth", "", "colour")


def test_the_topic_tells_whether_an_image_is_rectified():
    assert all(map(is_rectified, ["/a/image_rect", "/a/image_rect_color/compressed", "/zed/rgb/rect/image"]))
    assert not any(map(is_rectified, ["/a/image_raw", "/direct/image_color", "/rectangle/image"]))
