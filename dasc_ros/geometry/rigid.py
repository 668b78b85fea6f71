"""Rigid motions. A pose is a 4 x 4 matrix that takes points from an object's frame to the camera's."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dasc_ros.records import Array


def pose_of(rotation: ArrayLike, translation: ArrayLike = (0, 0, 0)) -> Array:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, translation
    return pose


def inverse(pose: Array) -> Array:
    return pose_of(pose[:3, :3].T, -pose[:3, 3] @ pose[:3, :3])


def moved(points: Array, pose: Array) -> Array:
    return points @ pose[:3, :3].T + pose[:3, 3]


def rotation_about(vector: ArrayLike) -> Array:
    """The rotation about `vector` by its length in radians."""
    return cv2.Rodrigues(np.asarray(vector, np.float64))[0]


def angle_between(first: Array, second: Array) -> float:
    """In radians, between two rotations or the rotations of two poses."""
    return float(np.arccos(np.clip(((first[:3, :3] * second[:3, :3]).sum() - 1) / 2, -1, 1)))


def looking_along(direction: ArrayLike) -> Array:
    """The smallest rotation that takes `direction` to the z axis."""
    x, y, z = np.divide(direction, np.linalg.norm(direction))
    if z < 1e-9 - 1:
        return np.diag([1.0, -1.0, -1.0])
    bend = 1 / (1 + z)
    return np.array([[1 - bend * x * x, -bend * x * y, -x], [-bend * x * y, 1 - bend * y * y, -y], [x, y, z]])


def spread_directions(count: int) -> Array:
    """Unit vectors all around, on a Fibonacci spiral."""
    heights = 1 - (2 * np.arange(count) + 1) / count
    angles, radii = np.arange(count) * np.pi * (3 - 5**0.5), np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])


def fit_motions(sources: Array, targets: Array) -> Array:
    """The poses (..., 4, 4) that bring the points (..., N, 3) closest to their targets: Kabsch's method."""
    source_mean, target_mean = sources.mean(axis=-2, keepdims=True), targets.mean(axis=-2, keepdims=True)
    left, _, right = np.linalg.svd((targets - target_mean).swapaxes(-1, -2) @ (sources - source_mean))
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]  # never a mirror image
    poses = np.zeros((*sources.shape[:-2], 4, 4))
    poses[..., :3, :3], poses[..., 3, 3] = left @ right, 1
    poses[..., :3, 3] = (target_mean - source_mean @ poses[..., :3, :3].swapaxes(-1, -2))[..., 0, :]
    return poses
