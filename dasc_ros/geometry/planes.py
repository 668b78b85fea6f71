"""Planes among a depth camera's points: tables, walls and the faces of boxes."""

from typing import NamedTuple

import numpy as np

from dasc_ros.records import Array

_TRIALS = 100  # finds a plane that holds a third of the points 98 times in 100
_VOTERS = 400


class Plane(NamedTuple):
    """`normal` has unit length and points to the camera's side. The camera is `offset` metres above it."""

    normal: Array
    offset: float

    def heights(self, points: Array) -> Array:
        return points @ self.normal + self.offset

    def holds(self, points: Array) -> Array:
        return np.abs(self.heights(points)) < depth_noise(points[..., 2])

    def met_by(self, rays: Array) -> Array:
        """The points where rays, given by any point on them, cross it."""
        return rays * (-self.offset / (rays @ self.normal))[..., None]


def depth_noise(depths: Array) -> Array:
    """How far a smoothed measurement may lie from the surface, in metres. As in stereo, it grows."""
    return 0.002 + 0.005 * depths**2


def largest_plane(points: Array) -> Plane | None:
    """The one that holds most of the N x 3 points, by RANSAC. The same points give the same plane."""
    if len(points) < 3:
        return None
    random = np.random.default_rng(0)
    voters = points[random.integers(len(points), size=_VOTERS)]
    first, second, third = points[random.integers(len(points), size=(3, _TRIALS))]
    normals = np.cross(second - first, third - first)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    heights = np.einsum("vi,ti->tv", voters, normals) - (first * normals).sum(axis=1, keepdims=True)
    is_held = (np.abs(heights) < depth_noise(voters[:, 2])) & normals.any(axis=1, keepdims=True)
    held = voters[is_held[is_held.sum(axis=1).argmax()]]
    if len(held) < 3:
        return None
    rough = _least_squares(held)
    is_near = rough.holds(points)
    return _least_squares(points[is_near]) if is_near.sum() >= 3 else rough


def _least_squares(points: Array) -> Plane:
    middle = points.mean(axis=0)
    normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    if middle @ normal > 0:
        normal = -normal
    return Plane(normal, float(-middle @ normal))
