"""The camera model of `sensor_msgs/CameraInfo`: pixels to rays, and points to pixels.

Pixels are continuous, as in every result: the first spans 0 to 1. Only `Intrinsics.matrix` follows
OpenCV and ROS, which put that pixel's middle at 0. Points are in the optical frame: x right, y down, z ahead.
"""

from __future__ import annotations

import re
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dasc_ros.errors import DataError
from dasc_ros.records import Array

Size = tuple[int, int]  # width, height

_FISHEYE_MODELS = ("equidistant", "fisheye")
_POLYNOMIAL_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "")
_POLYNOMIAL_LENGTHS = (4, 5, 8, 12, 14)
_SAME_PROPORTIONS = 0.01  # sensors round their modes: 848 x 480 is 0.6% from 1280 x 720
_TO_CONTINUOUS = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
# OpenCV's default of five steps leaves the corners of a wide lens several pixels off.
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.01)
_undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # one function since OpenCV 5


class Intrinsics:
    """A camera's calibration, for images of `size`. With no size, it is for whichever image comes with it."""

    def __init__(
        self,
        matrix: ArrayLike,
        size: Size | None = None,
        distortion: ArrayLike = (),
        model: str = "plumb_bob",
    ) -> None:
        self.matrix = _checked_matrix(matrix)
        self.size = None if size is None else (int(size[0]), int(size[1]))
        self.model = model
        self.distortion = _checked_distortion(distortion, model)  # empty for a plain pinhole
        if self.size and min(self.size) <= 0:
            raise DataError("the camera is not calibrated: its camera_info lacks a size")

    @classmethod
    def from_camera_info(cls, info: Any, rectified: bool = False) -> Intrinsics:
        """From a message of rclpy or rosbags: K and D for raw images, and P for `rectified` ones."""
        k, d, p = (getattr(info, name if hasattr(info, name) else name.upper()) for name in "kdp")  # ROS 1: K
        size = (info.width, info.height)
        projection = np.reshape(p, (3, 4))[:, :3]
        if k[0] and not rectified:
            whole = cls(k, size, d, info.distortion_model)
        else:
            whole = cls(projection if p[0] else k, size)
        roi = info.roi
        width, height = roi.width or info.width, roi.height or info.height
        if roi.x_offset + width > info.width or roi.y_offset + height > info.height:
            raise DataError(f"camera_info's roi reaches beyond its {info.width} x {info.height} pixels")
        binned = (width // (info.binning_x or 1), height // (info.binning_y or 1))
        return whole.window((roi.x_offset, roi.y_offset), (width, height), binned)

    @classmethod
    def for_image(cls, camera: Intrinsics | ArrayLike, size: Size) -> Intrinsics:
        """`camera`, which may be a bare 3 x 3 matrix, for the same view at `size`."""
        if not isinstance(camera, Intrinsics):
            return cls(camera, size)
        calibrated = camera.size or size
        _check_proportions("the calibration", calibrated, size)
        return camera.window((0, 0), calibrated, size)

    def window(self, corner: tuple[float, float], extent: tuple[float, float], size: Size) -> Intrinsics:
        """For the part of the image that starts at `corner` and spans `extent`, resized to `size`."""
        x, y = np.divide(size, extent)
        change = np.array([[x, 0, -x * corner[0]], [0, y, -y * corner[1]], [0, 0, 1]])
        matrix = np.linalg.solve(_TO_CONTINUOUS, change @ _TO_CONTINUOUS @ self.matrix)
        return Intrinsics(matrix, size, self.distortion, self.model)

    def rays(self, pixels: ArrayLike) -> Array:
        """x / z and y / z of what N x 2 pixels show."""
        centred = np.asarray(pixels, np.float64).reshape(-1, 2) - 0.5
        if not (self.distortion.size and len(centred)):
            return (centred - self.matrix[:2, 2]) @ np.linalg.inv(self.matrix[:2, :2]).T
        lens = (centred[:, None], self.matrix, self.distortion)
        if self.model in _FISHEYE_MODELS:
            return cv2.fisheye.undistortPoints(*lens).reshape(-1, 2)
        return _undistort(*lens, R=None, P=None, criteria=_UNTIL_EXACT).reshape(-1, 2)

    def points(self, pixels: ArrayLike, depths: ArrayLike) -> Array:
        """The N x 3 points that N x 2 pixels show, given the z of each."""
        rays = self.rays(pixels)
        return np.column_stack([rays, np.ones(len(rays))]) * np.reshape(depths, (-1, 1))

    def project(self, points: ArrayLike) -> Array:
        """The N x 2 pixels of N x 3 points, which must lie ahead of the camera."""
        ahead = np.ascontiguousarray(points, np.float64).reshape(-1, 3)
        if not (self.distortion.size and len(ahead)):
            return ahead @ self.matrix[:2].T / ahead[:, 2:] + 0.5
        project: Any = cv2.fisheye.projectPoints if self.model in _FISHEYE_MODELS else cv2.projectPoints
        pixels, _ = project(ahead[:, None], np.zeros(3), np.zeros(3), self.matrix, self.distortion)
        return pixels.reshape(-1, 2) + 0.5


def is_rectified(topic: str) -> bool:
    """By ROS's convention for names: `image_rect`, `image_rect_color`, and also `rect/image`."""
    return bool({"rect", "rectified"} & set(re.split("[/_]", topic)))


def check_depth(depth: Array, image_size: Size) -> None:
    """Depth is metres, and may have another resolution than the image, but must show the same view."""
    if not (isinstance(depth, np.ndarray) and depth.ndim == 2 and depth.size and depth.dtype.kind == "f"):
        raise DataError("depth must be a 2D array of metres as floats; divide millimetres by 1000")
    _check_proportions("the depth", (depth.shape[1], depth.shape[0]), image_size)


def check_same_frame(what: str, frame_id: str, image_frame_id: str) -> None:
    """Depth or a calibration with another `frame_id` is another camera's. An empty one tells nothing."""
    if frame_id and image_frame_id and frame_id.lstrip("/") != image_frame_id.lstrip("/"):
        raise DataError(f"{what} is in the frame {frame_id!r}, but the image in {image_frame_id!r}")


def _check_proportions(what: str, size: Size, image_size: Size) -> None:
    if abs(size[0] * image_size[1] / (size[1] * image_size[0]) - 1) > _SAME_PROPORTIONS:
        raise DataError(
            f"{what} is {size[0]} x {size[1]} and the image {image_size[0]} x {image_size[1]}, "
            "so they do not show the same view"
        )


def _checked_matrix(values: ArrayLike) -> Array:
    if np.shape(values) not in ((9,), (3, 3)):
        raise DataError("a camera must be an Intrinsics or a 3 x 3 matrix")
    matrix = np.array(values, np.float64).reshape(3, 3)
    if not (np.isfinite(matrix).all() and min(matrix[0, 0], matrix[1, 1]) > 0):
        raise DataError("the camera is not calibrated: it has no focal length")
    if matrix[2, :2].any():
        raise DataError("the camera matrix is transposed: cx and cy belong in its last column")
    matrix[2, 2] = 1  # some drivers leave it at 0
    return matrix


def _checked_distortion(values: ArrayLike, model: str) -> Array:
    given = np.array(values, np.float64).ravel()
    if np.isfinite(given).all():
        if model in _FISHEYE_MODELS:
            if not given[4:].any():  # drivers pad the four values to plumb_bob's five
                return np.append(given, np.zeros(4))[:4]
        elif not given.any():
            return np.zeros(0)
        elif model in _POLYNOMIAL_MODELS and len(given) in _POLYNOMIAL_LENGTHS:
            return given
    raise DataError(f"cannot undo the distortion {given.tolist()} of the model {model!r}")
