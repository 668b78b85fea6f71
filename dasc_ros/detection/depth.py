"""Where each detection is in space, from the depth at its cluster's features."""

from dataclasses import dataclass

import numpy as np

from dasc_ros.geometry.cameras import Intrinsics, check_depth
from dasc_ros.records import Array, Box, Result

_PATCH = np.mgrid[-2:3, -2:3].reshape(2, -1).T
_FEWEST_FEATURES = 3
_LEAST_SHARE_MEASURED = 0.1  # of a cluster. Fewer are likely its rim, measuring the wall behind
_RIM = 0.03  # of a box's sides


@dataclass(frozen=True)
class Position3D:
    """The middle and extent of an object's visible surface, in metres along the camera's optical axes."""

    centre: tuple[float, float, float]
    size: tuple[float, float, float]


def locate(
    result: Result, depth: Array, intrinsics: Intrinsics, image_size: tuple[int, int]
) -> list[Position3D | None]:
    """One position for each detection, or None where too few of its features have depth.

    `depth` is in metres with NaN for holes, registered to the image at any resolution.
    """
    check_depth(depth, image_size)
    intrinsics = Intrinsics.for_image(intrinsics, image_size)
    features = result.features
    return [
        _locate_one(features.xy[features.clusters == index], detection.box, depth, intrinsics, image_size)
        for index, detection in enumerate(result.detections)
    ]


def _locate_one(
    xy: Array, box: Box, depth: Array, intrinsics: Intrinsics, image_size: tuple[int, int]
) -> Position3D | None:
    start, end = np.reshape(box, (2, 2)) / image_size
    middle, half = (start + end) / 2, (end - start) / 2
    shares = xy.astype(np.float64) / image_size
    shares = shares[(np.abs(shares - middle) < (1 - 2 * _RIM) * half).all(axis=1)]
    distances = _depth_at(shares, depth)
    measured = np.isfinite(distances)
    if measured.sum() < max(_FEWEST_FEATURES, _LEAST_SHARE_MEASURED * len(shares)):
        return None
    centre, left, right, top, bottom = intrinsics.rays(
        (middle + half * np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])) * image_size
    )
    width, height = right[0] - left[0], bottom[1] - top[1]
    offsets, distances = (shares[measured] - middle) / half, distances[measured]
    on_object = _densest(distances, max(width, height))
    z = _depth_of_middle(offsets[on_object], distances[on_object])
    thickness = np.ptp(np.quantile(distances[on_object], (0.02, 0.98)))
    return Position3D(
        (float(centre[0] * z), float(centre[1] * z), z),
        (float(width * z), float(height * z), float(thickness)),
    )


def _depth_at(shares: Array, depth: Array) -> Array:
    """The median of a small patch around each point, or NaN where most of the patch is a hole."""
    size = np.array(depth.shape[::-1])
    pixels = np.clip((shares * size).astype(int)[:, None] + _PATCH, 0, size - 1)
    patches = np.sort(depth[pixels[..., 1], pixels[..., 0]], axis=1)  # NaN sorts last
    counts = np.isfinite(patches).sum(axis=1)
    return np.where(2 * counts > len(_PATCH), patches[np.arange(len(patches)), counts // 2], np.nan)


def _densest(distances: Array, angular_size: float) -> Array:
    """The largest group of depths that one object can hold, if it is no deeper than it looks large."""
    ordered = np.sort(distances)
    reach = 1 + np.clip(angular_size, 0.05, 0.6)
    counts = np.searchsorted(ordered, ordered * reach, "right") - np.arange(len(ordered))
    first = counts.argmax()
    deviations = np.abs(distances - ordered[first + counts[first] // 2])
    usual = np.median(np.sort(deviations)[: counts[first]])
    return deviations <= min(
        max(6 * usual, 0.25 * (reach - 1) * ordered[first]), (reach - 1) * ordered[first]
    )


def _depth_of_middle(offsets: Array, distances: Array) -> float:
    """Fit a plane, since on a slanted object the features with depth may all lie to one side.

    A plane is linear in inverse depth. Reweighting gives the fit with the least absolute error, and the
    ridge keeps it level in a direction that the features do not span.
    """
    design = np.column_stack([np.ones(len(offsets)), offsets])
    ridge = np.diag([0, 0.002, 0.002])
    weights = np.ones(len(offsets))
    for _ in range(6):
        weighted = design.T * weights / weights.sum()
        plane = np.linalg.solve(weighted @ design + ridge, weighted @ (1 / distances))
        weights = 1 / np.maximum(np.abs(design @ plane * distances - 1), 0.003)
    nearest, farthest = distances.min(), distances.max()
    spread = min(farthest - nearest, nearest / 2)
    return float(1 / np.clip(plane[0], 1 / (farthest + spread), 1 / (nearest - spread)))
